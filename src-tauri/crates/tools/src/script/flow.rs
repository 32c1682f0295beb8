//! Which statements each statement needs, and so which ones make a variable.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use probes::script::{Effects, Hint, Statement};

/// Something that can be changed in place. Statement `n` makes object `2n`, and `2n + 1` stands
/// for all that this holds.
type Object = usize;

#[derive(Clone, Default)]
struct Variable {
    /// The statement that last bound it for sure, and those that may have since.
    writers: BTreeSet<usize>,
    may_be: BTreeSet<Object>,
    may_hold: BTreeSet<Object>,
    /// The statements whose `later` effects come about when it is used.
    code: BTreeSet<usize>,
    is_import: bool,
    is_figure: bool,
}

impl Variable {
    fn objects(&self) -> impl Iterator<Item = Object> {
        self.may_be.iter().chain(&self.may_hold).copied()
    }
}

/// What we found out about one statement.
#[derive(Default)]
pub struct Step {
    needs: BTreeSet<usize>,
    is_setting: bool,
    binds_anything: bool,
    /// The names that it reads and no earlier statement makes.
    pub unknown: BTreeSet<String>,
    pub hints: BTreeSet<Hint>,
    pub texts: BTreeSet<String>,
}

#[derive(Default)]
pub struct Flow {
    pub statements: Vec<Statement>,
    pub steps: Vec<Step>,
    state: State,
}

#[derive(Default)]
struct State {
    variables: BTreeMap<String, Variable>,
    last_change: HashMap<Object, usize>,
    iterators: BTreeSet<Object>,
    /// The last use of each random stream that has had a seed. Without one, order is no help.
    streams: HashMap<String, usize>,
    file_writers: HashMap<String, Vec<usize>>,
    /// Methods, which run without being named.
    methods: BTreeSet<usize>,
    plotting: Vec<usize>,
}

impl Flow {
    pub fn of(statements: Vec<Statement>) -> Self {
        let mut state = State::default();
        let steps = (0..statements.len()).map(|at| state.take(&statements, at)).collect();
        Self { statements, steps, state }
    }

    /// The variables that stand at the end, less imports.
    pub fn made(&self) -> impl Iterator<Item = &str> {
        self.state.variables.iter().filter(|(_, it)| !it.is_import).map(|(name, _)| name.as_str())
    }

    pub fn makes(&self, name: &str) -> bool {
        self.state.variables.contains_key(name)
    }

    /// Whether some statement, such as one that runs a file, makes variables that we cannot name.
    pub fn makes_unnamed(&self) -> bool {
        self.steps.iter().any(|step| step.binds_anything)
    }

    /// The names that a variable's functions and formulas read when they are used.
    pub fn read_later(&self, name: &String) -> impl Iterator<Item = &String> {
        let (_, code) = self.state.reached(&self.statements, std::slice::from_ref(name));
        let later = code.into_iter().filter_map(|at| self.statements[at].effects.later.as_ref());
        later.flat_map(|effects| &effects.reads)
    }

    /// The positions of the statements that make these variables, in order.
    pub fn making(&self, names: &[String]) -> Vec<usize> {
        let (reads, _) = self.state.reached(&self.statements, names);
        let mut kept = self.state.needs_of(&reads);
        kept.extend((0..self.steps.len()).filter(|at| self.steps[*at].binds_anything));
        for (at, step) in self.steps.iter().enumerate().rev() {
            if kept.contains(&at) || step.is_setting && kept.last() > Some(&at) {
                kept.insert(at);
                kept.extend(&step.needs);
            }
        }
        kept.into_iter().collect()
    }
}

impl State {
    /// The names that using `names` reads, and the statements whose code it may run.
    fn reached<'a>(
        &self,
        statements: &'a [Statement],
        names: &'a [String],
    ) -> (BTreeSet<&'a str>, BTreeSet<usize>) {
        let later_reads = |at: usize| statements[at].effects.later.iter().flat_map(|it| &it.reads);
        let follow = |mut waiting: Vec<&'a String>| {
            let (mut reads, mut code) = (BTreeSet::new(), BTreeSet::new());
            while let Some(name) = waiting.pop() {
                if reads.insert(name.as_str())
                    && let Some(variable) = self.variables.get(name)
                {
                    let new = variable.code.iter().copied().filter(|at| code.insert(*at));
                    waiting.extend(new.flat_map(later_reads));
                }
            }
            (reads, code)
        };
        let (mut reads, code) = follow(names.iter().collect());
        // Only what they read: if any statement could do all that a method does, none could go.
        reads.extend(follow(self.methods.iter().copied().flat_map(later_reads).collect()).0);
        (reads, code)
    }

    fn named(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> impl Iterator<Item = &Variable> {
        names.into_iter().filter_map(|name| self.variables.get(name.as_ref()))
    }

    fn needs_of(&self, reads: &BTreeSet<&str>) -> BTreeSet<usize> {
        let changes = self.named(reads).flat_map(Variable::objects);
        let changes = changes.filter_map(|object| self.last_change.get(&object));
        let has_figure = self.named(reads).any(|it| it.is_figure);
        let plotting = self.plotting.iter().filter(|_| has_figure);
        let writers = self.named(reads).flat_map(|it| &it.writers);
        writers.chain(changes).chain(plotting).copied().collect()
    }

    fn take(&mut self, statements: &[Statement], at: usize) -> Step {
        let own = &statements[at].effects;
        if own.clears || !own.removes.is_empty() {
            self.variables.retain(|name, _| !own.clears && !own.removes.contains(name));
            return Step::default();
        }
        let (reads, code) = self.reached(statements, &own.reads);
        let later = |at: &usize| statements[*at].effects.later.as_deref();
        let all = Vec::from_iter([own].into_iter().chain(code.iter().filter_map(later)));
        let mut step = Step {
            needs: self.needs_of(&reads),
            is_setting: all.iter().any(|it| it.is_setting),
            binds_anything: all.iter().any(|it| it.binds_anything),
            unknown: (reads.iter().filter(|name| !self.variables.contains_key(**name)))
                .map(|name| (*name).to_owned())
                .collect(),
            hints: all.iter().flat_map(|it| &it.hints).copied().collect(),
            texts: all.iter().flat_map(|it| &it.texts).cloned().collect(),
        };
        if all.iter().any(|it| it.reads_anything) {
            step.needs.extend(self.needs_of(&self.variables.keys().map(String::as_str).collect()));
        }
        self.follow_streams(&all, at, &mut step);
        self.follow_files(&all, at, &mut step);

        let mut stored = self.stored_by(&all, at);
        stored.code.extend(code.iter().filter(|at| later(at).is_some_and(|it| it.makes_code)));
        for object in self.change(&all, &reads, &stored) {
            step.needs.extend(self.last_change.insert(object, at));
        }
        self.bind(&all, stored);
        if all.iter().any(|it| it.is_iterator) {
            self.iterators.insert(2 * at);
        }
        if all.iter().any(|it| it.plots) {
            self.plotting.push(at);
        }
        if own.is_setting && own.later.is_some() {
            self.methods.insert(at);
        }
        step
    }

    fn follow_streams(&mut self, all: &[&Effects], at: usize, step: &mut Step) {
        for (position, effects) in all.iter().enumerate() {
            // A function that sets a seed may not have been called.
            let doubtful = effects.seeds.iter().filter(|_| position > 0);
            for stream in effects.draws.iter().chain(doubtful) {
                if let Some(last) = self.streams.get_mut(stream) {
                    step.needs.insert(std::mem::replace(last, at));
                }
            }
        }
        self.streams.extend(all.iter().flat_map(|it| &it.seeds).map(|name| (name.clone(), at)));
        if all.iter().flat_map(|it| &it.surely_draws).any(|it| !self.streams.contains_key(it)) {
            step.hints.insert(Hint::Unseeded);
        }
    }

    fn follow_files(&mut self, all: &[&Effects], at: usize, step: &mut Step) {
        let read = all.iter().flat_map(|it| &it.reads_files);
        step.needs.extend(read.filter_map(|file| self.file_writers.get(file)).flatten());
        for file in all.iter().flat_map(|it| &it.writes_files) {
            self.file_writers.entry(file.clone()).or_default().push(at);
        }
    }

    /// One value stands for all that the statement stores.
    fn stored_by(&self, all: &[&Effects], at: usize) -> Variable {
        let mut stored = Variable { writers: [at].into(), ..Variable::default() };
        if all.iter().any(|it| it.is_reference) {
            (stored.may_be, stored.may_hold) = ([2 * at].into(), [2 * at + 1].into());
        }
        stored
            .may_be
            .extend(self.named(all.iter().flat_map(|it| &it.shares)).flat_map(Variable::objects));
        let sources = all.iter().flat_map(|it| it.shares.iter().chain(&it.copies));
        stored.may_hold.extend(self.named(sources).flat_map(|it| &it.may_hold));
        let own = all[0];
        stored.is_figure = own.plots || self.named(&own.shares).any(|it| it.is_figure);
        let kept_code = self.named(own.shares.iter().chain(&own.copies)).flat_map(|it| &it.code);
        stored.code.extend(kept_code.copied().chain(own.later.as_ref().map(|_| at)));
        stored
    }

    /// Gives the objects that are changed in place, which may hold what was stored from now on.
    fn change(
        &mut self,
        all: &[&Effects],
        reads: &BTreeSet<&str>,
        stored: &Variable,
    ) -> BTreeSet<Object> {
        // A loop changes, by its own variable, what it was given.
        let meant = |name: &String| {
            let earlier = self.variables.get(name).filter(|_| reads.contains(name.as_str()));
            earlier.into_iter().chain((!reads.contains(name.as_str())).then_some(stored))
        };
        let edited = all.iter().flat_map(|it| &it.edits).flat_map(meant).flat_map(|it| &it.may_be);
        let mut changed = BTreeSet::from_iter(edited.copied());
        changed.extend(
            all.iter().flat_map(|it| &it.changes).flat_map(meant).flat_map(Variable::objects),
        );
        if all.iter().any(|it| it.changes_arguments) {
            changed.extend(self.named(reads).flat_map(Variable::objects));
        }
        if !changed.is_empty() {
            for variable in self.variables.values_mut() {
                if variable.objects().any(|object| changed.contains(&object)) {
                    variable.may_hold.extend(stored.objects());
                    variable.code.extend(&stored.code);
                }
            }
        }
        let read = self.named(reads).flat_map(Variable::objects);
        changed.extend(read.filter(|object| self.iterators.contains(object)));
        changed
    }

    fn bind(&mut self, all: &[&Effects], stored: Variable) {
        let own = all[0];
        for name in &own.binds {
            self.variables.remove(name);
        }
        for name in own.binds.iter().chain(all.iter().flat_map(|it| &it.may_bind)) {
            let variable = self.variables.entry(name.clone()).or_default();
            variable.writers.extend(&stored.writers);
            variable.may_be.extend(&stored.may_be);
            variable.may_hold.extend(&stored.may_hold);
            variable.code.extend(&stored.code);
            variable.is_figure |= stored.is_figure;
            variable.is_import |= own.imports.contains(name);
        }
    }
}
