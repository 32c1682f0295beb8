//! Whether an agent would send its calls for 127.0.0.1 to a proxy.
//!
//! These are the rules of Codex's HTTP library, which are narrower than the system's own.

use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

use ipnet::Ipv4Net;

use crate::programs;

const VARIABLES: [&str; 4] = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
const SCUTIL_LIMIT: Duration = Duration::from_secs(5);

/// Without its address, which may hold a password.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Proxy {
    /// A variable's name, or words for the system's setting.
    pub source: &'static str,
    /// 127.0.0.1 is among the exceptions that Codex obeys.
    pub exempts_us: bool,
}

impl Proxy {
    pub async fn find() -> Option<Self> {
        let system = if cfg!(target_os = "macos") { of_macos().await } else { of_windows() };
        decide(|name| std::env::var(name).ok(), system)
    }

    /// Why HTTP may fail here, if a proxy is in the way.
    pub async fn obstacle() -> Option<String> {
        let Self { source, .. } = Self::find().await.filter(|proxy| !proxy.exempts_us)?;
        Some(format!("{source} is set, so an agent may send our calls to that proxy."))
    }
}

/// The system's proxy for plain HTTP.
#[derive(Debug, PartialEq)]
struct SystemProxy {
    exceptions: String,
}

fn decide(variable: impl Fn(&str) -> Option<String>, system: Option<SystemProxy>) -> Option<Proxy> {
    let value = |name: &str| variable(name).filter(|value| !value.trim().is_empty());
    let source = VARIABLES.into_iter().find(|name| value(name).is_some());
    let source = source.or(system.as_ref().map(|_| "A system proxy"))?;
    // The variable takes the place of the system's list; it does not add to it.
    let exceptions = value("NO_PROXY").or_else(|| value("no_proxy"));
    let exceptions = exceptions.or(system.map(|system| system.exceptions)).unwrap_or_default();
    Some(Proxy { source, exempts_us: exceptions.split(',').map(str::trim).any(covers_us) })
}

/// Only an address or a network does: not `localhost`, `<local>`, `127.*` or `*`.
fn covers_us(exception: &str) -> bool {
    exception.parse() == Ok(Ipv4Addr::LOCALHOST)
        || exception.parse().is_ok_and(|network: Ipv4Net| network.contains(&Ipv4Addr::LOCALHOST))
}

async fn of_macos() -> Option<SystemProxy> {
    let output = programs::run(Path::new("/usr/sbin/scutil"), &["--proxy"], SCUTIL_LIMIT).await;
    from_scutil(&String::from_utf8_lossy(&output.ok()?.stdout))
}

/// Codex does not read the list of exceptions. Deeper lines are about single network interfaces.
fn from_scutil(output: &str) -> Option<SystemProxy> {
    let is_on = output.lines().any(|line| line == "  HTTPEnable : 1");
    is_on.then(|| SystemProxy { exceptions: String::new() })
}

#[cfg(windows)]
fn of_windows() -> Option<SystemProxy> {
    let key = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings";
    let key = windows_registry::CURRENT_USER.open(key).ok()?;
    let text = |name| key.get_string(name).unwrap_or_default();
    from_registry(key.get_u32("ProxyEnable").ok()?, &text("ProxyServer"), &text("ProxyOverride"))
}

#[cfg(not(windows))]
fn of_windows() -> Option<SystemProxy> {
    None
}

/// `servers` is one address for everything, or a list such as `http=a:80;https=b:443`.
#[cfg(any(windows, test))]
fn from_registry(enable: u32, servers: &str, exceptions: &str) -> Option<SystemProxy> {
    let takes_http = |server: &str| match server.split_once('=') {
        Some((scheme, _)) => matches!(scheme, "http" | "socks"),
        None => !server.is_empty(),
    };
    (enable != 0 && servers.split(';').map(str::trim).any(takes_http))
        .then(|| SystemProxy { exceptions: exceptions.replace(';', ",") })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `None` with no proxy, else whether it exempts us.
    fn exempts(variables: &[(&str, &str)], system: Option<SystemProxy>) -> Option<bool> {
        let find = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        decide(find, system).map(|proxy| proxy.exempts_us)
    }

    #[test]
    fn on_windows_only_the_address_itself_is_an_exception() {
        for (enable, servers, exceptions, expected) in [
            (0, "proxy:8080", "", None),
            (1, "", "", None),
            (1, "https=proxy:443;ftp=proxy:21", "", None),
            (1, "https=proxy:443; http=proxy:80", "", Some(false)),
            (1, "proxy:8080", "<local>", Some(false)),
            (1, "proxy:8080", "localhost;127.*;<local>", Some(false)),
            (1, "proxy:8080", "*.example.org; 127.0.0.1;<local>", Some(true)),
        ] {
            let system = from_registry(enable, servers, exceptions);
            assert_eq!(exempts(&[], system), expected, "{servers} {exceptions}");
        }
    }

    #[test]
    fn on_macos_the_list_of_exceptions_does_not_count() {
        let on = "<dictionary> {\n  ExceptionsList : <array> {\n    0 : 127.0.0.1\n  }\n  \
                  HTTPEnable : 1\n  HTTPPort : 8080\n  HTTPProxy : proxy\n}\n";
        assert_eq!(exempts(&[], from_scutil(on)), Some(false));
        assert_eq!(exempts(&[("no_proxy", "127.0.0.1")], from_scutil(on)), Some(true));

        let elsewhere = "<dictionary> {\n  HTTPEnable : 0\n  HTTPSEnable : 1\n  __SCOPED__ : \
                         <dictionary> {\n    en5 : <dictionary> {\n      HTTPEnable : 1\n    }\n  }\n}\n";
        assert_eq!(from_scutil(elsewhere), None);
    }

    #[test]
    fn no_proxy_takes_the_place_of_the_systems_exceptions() {
        let system = || from_registry(1, "proxy:8080", "127.0.0.1");
        assert_eq!(exempts(&[("NO_PROXY", "example.org")], system()), Some(false));
        assert_eq!(exempts(&[("NO_PROXY", " ")], system()), Some(true));
        let variables = [("all_proxy", "proxy:1"), ("NO_PROXY", "a, 127.0.0.0/24")];
        assert_eq!(exempts(&variables, None), Some(true));
    }
}
