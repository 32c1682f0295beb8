//! Outside a UTF-8 locale R stores `é` as `<U+00E9>`, and an app opened from Finder has no locale.

use std::ffi::{CString, OsString};

const FALLBACKS: [&str; 2] =
    if cfg!(target_os = "macos") { ["en_US.UTF-8", "UTF-8"] } else { ["C.UTF-8", "en_US.UTF-8"] };

/// The variables that decide the character set, each naming a UTF-8 locale that is installed.
pub(super) fn in_utf8() -> impl Iterator<Item = (&'static str, OsString)> {
    ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().filter_map(|variable| {
        let given = std::env::var(variable).unwrap_or_default();
        if given.is_empty() && variable != "LANG" {
            return None;
        }
        Some((variable, nearest_utf8(&given, is_installed)?.into()))
    })
}

/// It keeps the language where it can, as that decides how text is sorted.
fn nearest_utf8(given: &str, is_installed: impl Fn(&str) -> bool) -> Option<String> {
    let language = given.split(['.', '@']).next().unwrap_or_default();
    let is_utf8 = given.to_lowercase().replace('-', "").contains("utf8");
    let own = if is_utf8 { given.to_owned() } else { format!("{language}.UTF-8") };
    let own = (!language.is_empty()).then_some(own);
    own.into_iter().chain(FALLBACKS.map(str::to_owned)).find(|name| is_installed(name))
}

fn is_installed(name: &str) -> bool {
    let Ok(name) = CString::new(name) else { return false };
    // SAFETY: the name outlives the call, and the locale is freed once and not used.
    unsafe {
        let locale = libc::newlocale(libc::LC_CTYPE_MASK, name.as_ptr(), std::ptr::null_mut());
        if !locale.is_null() {
            libc::freelocale(locale);
        }
        !locale.is_null()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_language_is_kept_where_it_is_installed() {
        let installed = |name: &str| ["de_DE.UTF-8", "sv_SE.utf8", FALLBACKS[0]].contains(&name);
        for (given, right) in [
            ("de_DE.ISO-8859-1", "de_DE.UTF-8"),
            ("de_DE@euro", "de_DE.UTF-8"),
            ("sv_SE.utf8", "sv_SE.utf8"),
            ("fr_FR.UTF-8", FALLBACKS[0]),
            ("POSIX", FALLBACKS[0]),
            ("", FALLBACKS[0]),
        ] {
            assert_eq!(nearest_utf8(given, installed).as_deref(), Some(right), "{given}");
        }
    }
}
