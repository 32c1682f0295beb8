//! The text of a Seatbelt profile. Of two rules that match, the later one wins.

use super::Access;

/// Reading a terminal would take what the user types. A socket is of no use without a rule below.
/// `kern.procargs2` and other processes' information would give away their environments.
const BASE: &str = r#"(version 1)
(deny default)
(allow file-read* process-exec process-fork ipc-posix-sem ipc-posix-shm user-preference-read)
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")
  (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max")
  (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "kern.proc.pgrp.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.secure_kernel" "kern.usrstack64"
    "kern.version" "sysctl.proc_cputype" "sysctl.proc_translated" "vm.loadavg"))
(deny process-info*)
(allow signal process-info* (target same-sandbox))
(deny file-read* (regex #"^/dev/tty"))
(allow pseudo-tty)
(allow file-read* file-write* file-ioctl
  (literal "/dev/ptmx")
  (require-all (regex #"^/dev/ttys[0-9]+") (extension "com.apple.sandbox.pty")))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow system-socket (socket-domain AF_UNIX))
(allow file-write-data (literal "/dev/null") (subpath "/dev/fd"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.cfprefsd.agent")
  (global-name "com.apple.cfprefsd.daemon")
  (global-name "com.apple.fonts")
  (global-name "com.apple.FontObjectsServer"))
"#;

const NETWORK: &str = r#"(allow system-socket)
(allow sysctl-read (sysctl-name-prefix "net.routetable."))
(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.trustd.agent"))
"#;

/// The parameter that names the outlet's socket.
pub const OUTLET: &str = "OUTLET";

/// Finding a path needs the metadata of each folder above it.
const CLOSED: &str = r#"(deny file-read* user-preference-read)
(allow file-read-metadata)
(allow file-read*
  (literal "/" "/dev/null" "/dev/zero" "/dev/random" "/dev/urandom") (subpath "/dev/fd"))
(allow system-socket)
"#;

/// As a parameter, a path needs no quoting.
pub fn parameter(index: usize) -> String {
    format!("PATH_{index}")
}

/// Each access is to the path in the [`parameter`] of its index.
pub fn profile(accesses: impl Iterator<Item = Access>, network: bool) -> String {
    with_rules([BASE, if network { NETWORK } else { "" }].concat(), accesses)
}

/// Reads nothing but what `accesses` grant, and dials nothing but the outlet.
pub fn closed_profile(accesses: impl Iterator<Item = Access>, port: u16) -> String {
    let outlet = format!(
        "(allow network-bind network-inbound (local ip \"localhost:{port}\"))\n\
         (allow network-outbound (remote ip \"localhost:{port}\") (literal (param \"{OUTLET}\")))\n"
    );
    with_rules([BASE, CLOSED, &outlet].concat(), accesses)
}

fn with_rules(mut profile: String, accesses: impl Iterator<Item = Access>) -> String {
    for (index, access) in accesses.enumerate() {
        let path = format!("(param \"{}\")", parameter(index));
        let tree = format!("(subpath {path})");
        if access < Access::Deny {
            // It may lie in a denied folder, through which its path must still resolve.
            profile += &format!("(allow file-read-metadata (path-ancestors {path}))\n");
        }
        profile += &match access {
            Access::Read => format!("(allow file-read* {tree})\n(deny file-write* {tree})\n"),
            // The kernel listens on sockets in its folder. Nothing may connect to one.
            // The folder itself stays in place, so that the rules below it hold.
            Access::Write => format!(
                "(allow file-read* file-write* network-bind network-inbound {tree})\n\
                 (deny file-write-unlink (literal {path}))\n"
            ),
            Access::Deny | Access::Replace => format!("(deny file-read* file-write* {tree})\n"),
        };
    }
    profile
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules_about(operation: &str, profile: &str) -> Vec<String> {
        let rules = profile.split("\n(").filter(|rule| rule.contains(operation));
        rules.map(str::to_owned).collect()
    }

    #[test]
    fn other_processes_arguments_and_environments_are_out_of_reach() {
        let profile = profile([Access::Write].into_iter(), true);
        for rule in rules_about("sysctl-read", &profile) {
            let names = Vec::from_iter(rule.split('"').skip(1).step_by(2));
            assert!(!names.is_empty(), "{rule}");
            assert!(!names.iter().any(|name| "kern.procargs2".starts_with(name)), "{rule}");
        }
        let own_only = ["deny process-info*)", "allow signal process-info* (target same-sandbox))"];
        assert_eq!(rules_about("process-info", &profile), own_only);
    }

    #[test]
    fn a_closed_profile_takes_back_reading_before_its_grants_and_dials_only_the_outlet() {
        let profile = closed_profile([Access::Read].into_iter(), 4711);
        let (_, after) = profile.split_once("(deny file-read* user").unwrap();
        assert!(after.contains("(allow file-read* (subpath (param \"PATH_0\")))"));
        let dialled = rules_about("network-outbound", &profile);
        assert!(matches!(&dialled[..], [only] if only.contains("localhost:4711")));
        assert_eq!(profile.matches('(').count(), profile.matches(')').count());
    }

    #[test]
    fn nothing_is_dialled_without_the_network_and_a_denial_follows_the_grant_around_it() {
        let profile = profile([Access::Write, Access::Deny].into_iter(), false);
        assert_eq!(rules_about("network-outbound", &profile), [""; 0]);
        assert!(profile.ends_with("(deny file-read* file-write* (subpath (param \"PATH_1\")))\n"));
        assert_eq!(profile.matches('(').count(), profile.matches(')').count());
    }
}
