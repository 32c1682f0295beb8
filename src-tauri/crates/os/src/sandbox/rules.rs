//! The policy as real paths. They are resolved before any code runs, as code can make links.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use session::{Error, Result};

use super::{Access, Policy, Rule};

/// Kept read-only inside a granted folder: they decide what runs outside the sandbox.
const PROTECTED: [&str; 4] = [".git", ".agents", ".codex", ".aws"];

#[derive(Default)]
pub struct Rules {
    resolved: Tree,
    /// Denied paths that may appear later, in places where code cannot write.
    awaited: Vec<PathBuf>,
}

impl Rules {
    pub fn resolve(policy: &Policy) -> Result<Self> {
        let mut rules = Self::default();
        for folder in &policy.read_write {
            let real = folder.canonicalize().map_err(|error| {
                let folder = folder.display();
                Error::failed(format!(
                    "{folder} cannot be made writable: {error}. Create it first."
                ))
            })?;
            rules.resolved.add(real, Access::Write);
        }
        // The app's token and settings are out of reach under any grant.
        if let Ok(home) = crate::Home::locate() {
            rules.hide_home(home.folder())?;
        }
        let read_only = policy.read_only.iter().map(|path| (path, Access::Read));
        let denied = policy.deny.iter().map(|path| (path, Access::Deny));
        let denied = denied.chain(policy.replace.iter().map(|path| (path, Access::Replace)));
        let mut missing = Vec::new();
        for (path, access) in read_only.chain(denied) {
            match path.canonicalize() {
                Ok(real) => rules.resolved.add(real, access),
                Err(error) => missing.push((path, access, error)),
            }
        }
        for path in [&policy.read_write, &policy.read_only, &policy.deny].into_iter().flatten() {
            rules.refuse_movable_links(path)?;
        }
        for (path, access, error) in missing {
            let name = path.display();
            if rules.could_create(path) {
                return Err(Error::failed(format!(
                    "{name} is in a writable folder and cannot be protected: {error}. Create it, \
                     or take it out of `sandbox.filesystem`."
                )));
            }
            let _ = writeln!(
                std::io::stderr(),
                "Warning: the rule for {name} in `sandbox.filesystem` covers nothing: {error}."
            );
            rules.awaited.extend((access == Access::Deny).then(|| path.clone()));
        }
        Ok(rules)
    }

    /// Whether code could have written this file, or a link on the way to it.
    pub fn could_replace(&self, file: &Path) -> bool {
        let mut real = file.ancestors().filter_map(|path| path.canonicalize().ok());
        real.any(|path| self.resolved.is_writable(&path))
    }

    /// What is looked up again here can only take access away.
    pub fn for_command(&self, own: Vec<Rule>) -> Result<Vec<Rule>> {
        let mut tree = Tree::default();
        for (path, &access) in &self.resolved.0 {
            match path.canonicalize() {
                Ok(real) if real == *path => tree.add(real, access),
                Err(_) if access != Access::Write && !self.resolved.is_in_writable(path) => {}
                _ => {
                    return Err(Error::failed(format!(
                        "{} has a sandbox rule, and was removed or replaced by a link. Put it \
                         back, or ask the user to start this again.",
                        path.display()
                    )));
                }
            }
        }
        for real in self.awaited.iter().filter_map(|path| path.canonicalize().ok()) {
            tree.add(real, Access::Deny);
        }
        let granted = self.resolved.0.iter().filter(|(_, access)| **access == Access::Write);
        let protected = granted.flat_map(|(folder, _)| PROTECTED.map(|name| folder.join(name)));
        for real in protected.filter_map(|path| path.canonicalize().ok()) {
            // A rule inside a denied folder would open it, and a grant by name is meant.
            if tree.is_writable(&real) && !tree.0.contains_key(&real) {
                tree.add(real, Access::Read);
            }
        }
        tree.0.extend(own);
        tree.pin_ancestors();
        Ok(tree.0.into_iter().collect())
    }

    /// Nothing is readable without a rule here. What the policy denies stays denied.
    pub fn for_closed_command(&self, system: &[&str], own: Vec<Rule>) -> Result<Vec<Rule>> {
        let mut tree = Tree::default();
        let denied = self.for_command(Vec::new())?.into_iter().filter(|it| it.1 == Access::Deny);
        let system = system.iter().map(|folder| (PathBuf::from(folder), Access::Read));
        for (path, access) in system.chain(denied).chain(own) {
            let Ok(real) = path.canonicalize() else { continue };
            // A program may name it by a link that is out of sight, as `/bin` for `/usr/bin`.
            let is_in_sight = |step: &Path| tree.0.get(step).map(|it| *it != Access::Deny);
            let is_hidden = path.ancestors().find_map(is_in_sight) != Some(true);
            if access == Access::Read && path.is_absolute() && is_hidden {
                tree.add(path, access);
            }
            tree.add(real, access);
        }
        Ok(tree.0.into_iter().collect())
    }

    fn hide_home(&mut self, home: &Path) -> Result<()> {
        if !home.exists() && self.could_create(home) {
            crate::create_private_folder(home)?;
        }
        match home.canonicalize() {
            Ok(real) => {
                self.resolved.0.retain(|path, _| !path.starts_with(&real));
                self.resolved.add(real, Access::Deny);
            }
            Err(_) => self.awaited.push(home.to_owned()),
        }
        Ok(())
    }

    /// Code could point such a link elsewhere, and so choose what the rule covers at the next start.
    fn refuse_movable_links(&self, path: &Path) -> Result<()> {
        // Without a trailing slash, which would hide a link. What exists has no loop of links.
        let path: PathBuf = path.components().collect();
        for step in path.ancestors().filter(|step| step.exists()) {
            let folder = step.parent().and_then(|folder| folder.canonicalize().ok());
            let (Some(folder), Ok(target)) = (folder, step.read_link()) else { continue };
            let target = folder.join(target);
            if self.resolved.is_writable(&folder) {
                return Err(Error::failed(format!(
                    "{} is a link in a writable folder, so code could redirect the sandbox rule \
                     that goes through it. If {} is meant, name that in the rule.",
                    step.display(),
                    target.display()
                )));
            }
            self.refuse_movable_links(&target)?;
        }
        Ok(())
    }

    fn could_create(&self, path: &Path) -> bool {
        let existing = path.ancestors().find_map(|folder| folder.canonicalize().ok());
        existing.is_some_and(|real| self.resolved.is_writable(&real))
    }
}

/// Real paths, a folder before what it holds.
#[derive(Default)]
struct Tree(BTreeMap<PathBuf, Access>);

impl Tree {
    fn add(&mut self, path: PathBuf, access: Access) {
        let kept = self.0.entry(path).or_insert(access);
        *kept = access.max(*kept);
    }

    /// A path with a rule cannot be renamed. Nor may a folder above it, or the rule would miss.
    fn pin_ancestors(&mut self) {
        let above = self.0.keys().flat_map(|path| path.ancestors().skip(1));
        let movable: Vec<_> =
            above.filter(|folder| self.is_writable(folder)).map(Path::to_owned).collect();
        self.0.extend(movable.into_iter().map(|folder| (folder, Access::Write)));
    }

    fn is_in_writable(&self, path: &Path) -> bool {
        path.parent().is_some_and(|folder| self.is_writable(folder))
    }

    fn is_writable(&self, path: &Path) -> bool {
        path.ancestors().find_map(|folder| self.0.get(folder)) == Some(&Access::Write)
    }
}
