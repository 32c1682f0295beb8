//! macOS and Windows: the system lists sockets with their processes, and a process has an account.

use std::net::{Ipv4Addr, SocketAddr};

use super::{Connection, Holder, Owner, Process};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Socket {
    pub local: SocketAddr,
    /// A listener has none.
    pub remote: Option<SocketAddr>,
    pub process: u32,
}

pub(super) trait SocketList {
    /// May leave out those of other accounts.
    fn sockets(&self) -> impl Iterator<Item = Socket>;
    /// False for a process that we may not ask about.
    fn is_the_users(&self, process: u32) -> bool;
    fn name(&self, process: u32) -> Option<String>;

    /// Our own end of the connection shows whether the list works. If it does, a client that it
    /// does not show to be the user's is not.
    fn owner(&self, Connection { client, server }: Connection) -> Owner {
        let mut owner = Owner::Unknown;
        for socket in self.sockets() {
            if socket.joins(client, server) && self.is_the_users(socket.process) {
                return Owner::TheUser;
            }
            if socket.joins(server, client) && self.is_the_users(socket.process) {
                owner = Owner::Another;
            }
        }
        owner
    }

    fn client_process(&self, Connection { client, server }: Connection) -> Option<u32> {
        self.sockets().find(|socket| socket.joins(client, server)).map(|socket| socket.process)
    }

    fn holder(&self, port: u16) -> Holder {
        let is_in_the_way = |socket: &Socket| {
            let ip = socket.local.ip().to_canonical();
            socket.remote.is_none()
                && socket.local.port() == port
                && (ip == Ipv4Addr::LOCALHOST || ip.is_unspecified())
        };
        let Some(Socket { process: id, .. }) = self.sockets().find(is_in_the_way) else {
            return Holder::default();
        };
        let owner = if self.is_the_users(id) { Owner::TheUser } else { Owner::Another };
        Holder { owner, process: self.name(id).map(|name| Process { id, name }) }
    }
}

impl Socket {
    fn joins(&self, local: SocketAddr, remote: SocketAddr) -> bool {
        let canonical = |it: SocketAddr| SocketAddr::new(it.ip().to_canonical(), it.port());
        canonical(self.local) == local && self.remote.map(canonical) == Some(remote)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const APP: u32 = 10;
    const AGENT: u32 = 11;
    const STRANGER: u32 = 900;
    const CLIENT: &str = "127.0.0.1:50000";
    const SERVER: &str = "127.0.0.1:37821";

    /// Rows of a local address, a remote one and a process.
    struct Rows<'a>(&'a [(&'a str, &'a str, u32)]);

    impl SocketList for Rows<'_> {
        fn sockets(&self) -> impl Iterator<Item = Socket> {
            self.0.iter().map(|&(local, remote, process)| Socket {
                local: local.parse().unwrap(),
                remote: remote.parse().ok(),
                process,
            })
        }

        fn is_the_users(&self, process: u32) -> bool {
            [APP, AGENT].contains(&process)
        }

        fn name(&self, process: u32) -> Option<String> {
            (process == AGENT).then(|| "node".to_owned())
        }
    }

    fn connection() -> Connection {
        Connection { client: CLIENT.parse().unwrap(), server: SERVER.parse().unwrap() }
    }

    #[test]
    fn the_user_is_known_by_the_clients_end() {
        let mapped = ("[::ffff:127.0.0.1]:50000", "[::ffff:127.0.0.1]:37821", AGENT);
        for client in [(CLIENT, SERVER, AGENT), mapped] {
            let rows = Rows(&[(SERVER, CLIENT, APP), client]);
            assert_eq!(rows.owner(connection()), Owner::TheUser);
            assert_eq!(rows.client_process(connection()), Some(AGENT));
        }
    }

    #[test]
    fn a_client_that_is_foreign_or_hidden_is_another_accounts() {
        let ours = (SERVER, CLIENT, APP);
        let lookalikes = [(CLIENT, "", AGENT), (CLIENT, "127.0.0.1:80", AGENT), ours];
        for rows in [&[(CLIENT, SERVER, STRANGER), ours][..], &[ours], &lookalikes] {
            assert_eq!(Rows(rows).owner(connection()), Owner::Another, "{rows:?}");
        }
    }

    #[test]
    fn a_list_that_does_not_show_our_own_end_proves_nothing() {
        for rows in [&[][..], &[(SERVER, CLIENT, STRANGER), (CLIENT, SERVER, STRANGER)]] {
            assert_eq!(Rows(rows).owner(connection()), Owner::Unknown, "{rows:?}");
        }
    }

    #[test]
    fn a_port_is_held_by_whoever_listens_on_it_at_our_address() {
        let bystanders = [(SERVER, CLIENT, APP), ("10.0.0.5:37821", "", APP)];
        let holder = |row| Rows(&[bystanders[0], bystanders[1], row]).holder(37821);
        let node = Some(Process { id: AGENT, name: "node".to_owned() });
        assert_eq!(
            holder(("[::]:37821", "", AGENT)),
            Holder { owner: Owner::TheUser, process: node }
        );
        assert_eq!(holder((SERVER, "", STRANGER)).owner, Owner::Another);
        assert_eq!(holder(("127.0.0.1:1", "", AGENT)), Holder::default());
    }
}
