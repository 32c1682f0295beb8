//! Linux: `sock_diag`, which finds one socket in microseconds, and else `/proc/net`.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use procfs_core::net::{TcpNetEntries, TcpNetEntry, TcpState};
use procfs_core::{ExplicitSystemInfo, FromReadSI};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

use super::{Connection, Holder, Owner, Process};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const NLM_F_REQUEST: u16 = 1;
const AF_INET: u8 = 2;
const IPPROTO_TCP: u8 = 6;

#[derive(Debug, Clone, Copy, PartialEq)]
struct Socket {
    uid: u32,
    inode: u64,
}

pub(super) struct System;

impl System {
    pub fn owner(&self, connection: Connection) -> Owner {
        client_socket(connection).map_or(Owner::Unknown, Socket::owner)
    }

    pub fn client_process(&self, connection: Connection) -> Option<u32> {
        client_socket(connection)?.process_id()
    }

    pub fn holder(&self, port: u16) -> Holder {
        let is_in_the_way = |row: &TcpNetEntry| {
            let ip = row.local_address.ip().to_canonical();
            row.state == TcpState::Listen
                && row.local_address.port() == port
                && (ip == Ipv4Addr::LOCALHOST || ip.is_unspecified())
        };
        let Some(socket) = find_in_tables(is_in_the_way) else { return Holder::default() };
        let process = socket.process_id().and_then(|id| {
            let name = fs::read_to_string(format!("/proc/{id}/comm")).ok()?;
            Some(Process { id, name: name.trim_end().to_owned() })
        });
        Holder { owner: socket.owner(), process }
    }
}

fn client_socket(connection: Connection) -> Option<Socket> {
    // A socket that its process has closed has no inode, and is listed as root's whoever made it.
    sock_diag(connection).or_else(|| listed(connection)).filter(|socket| socket.inode != 0)
}

impl Socket {
    fn owner(self) -> Owner {
        if self.uid == rustix::process::geteuid().as_raw() {
            Owner::TheUser
        } else {
            Owner::Another
        }
    }

    fn process_id(self) -> Option<u32> {
        let target = format!("socket:[{}]", self.inode);
        let holds_it = |id: &u32| {
            let descriptors =
                fs::read_dir(format!("/proc/{id}/fd")).into_iter().flatten().flatten();
            descriptors
                .filter_map(|it| fs::read_link(it.path()).ok())
                .any(|it| it == Path::new(&target))
        };
        let processes = fs::read_dir("/proc").ok()?.flatten();
        processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).find(holds_it)
    }
}

/// The layouts are `nlmsghdr`, `inet_diag_req_v2` and `inet_diag_msg` of sock_diag(7).
fn sock_diag(connection: Connection) -> Option<Socket> {
    let (SocketAddr::V4(client), SocketAddr::V4(server)) = (connection.client, connection.server)
    else {
        return None;
    };
    let ports = [client.port().to_be_bytes(), server.port().to_be_bytes()].concat();
    let mut request = [0_u8; 72];
    request[0..4].copy_from_slice(&72_u32.to_ne_bytes());
    request[4..6].copy_from_slice(&SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    request[6..8].copy_from_slice(&NLM_F_REQUEST.to_ne_bytes());
    request[16..18].copy_from_slice(&[AF_INET, IPPROTO_TCP]);
    request[20..24].fill(0xff); // in any state
    request[24..28].copy_from_slice(&ports);
    request[28..32].copy_from_slice(&client.ip().octets());
    request[44..48].copy_from_slice(&server.ip().octets());
    request[64..72].fill(0xff); // with any cookie

    let (family, protocol) = (AddressFamily::NETLINK, Some(netlink::SOCK_DIAG));
    let kernel =
        rustix::net::socket_with(family, SocketType::DGRAM, SocketFlags::CLOEXEC, protocol).ok()?;
    rustix::net::send(&kernel, &request, SendFlags::empty()).ok()?;
    let mut reply = [0_u8; 512];
    let (length, _) = rustix::net::recv(&kernel, &mut reply[..], RecvFlags::DONTWAIT).ok()?;
    // With no such connection the kernel offers a listener on the client's port, if there is one.
    if length < 88 || reply[4..6] != SOCK_DIAG_BY_FAMILY.to_ne_bytes() || reply[20..24] != ports {
        return None;
    }
    let number = |at: usize| reply[at..].first_chunk().copied().map(u32::from_ne_bytes);
    Some(Socket { uid: number(80)?, inode: number(84)?.into() })
}

fn listed(Connection { client, server }: Connection) -> Option<Socket> {
    let canonical = |it: SocketAddr| SocketAddr::new(it.ip().to_canonical(), it.port());
    find_in_tables(|row| [row.local_address, row.remote_address].map(canonical) == [client, server])
}

fn find_in_tables(is_wanted: impl Fn(&TcpNetEntry) -> bool) -> Option<Socket> {
    // The tables need only the byte order.
    let system = ExplicitSystemInfo {
        is_little_endian: cfg!(target_endian = "little"),
        boot_time_secs: 0,
        ticks_per_second: 0,
        page_size: 0,
    };
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].into_iter();
    let tables = tables.filter_map(|table| TcpNetEntries::from_file(table, &system).ok());
    let row = tables.flat_map(|table| table.0).find(is_wanted)?;
    Some(Socket { uid: row.uid, inode: row.inode })
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn both_sources_agree_and_a_closed_socket_has_no_owner() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let stream = TcpStream::connect(server).unwrap();
        let connection = Connection { client: stream.local_addr().unwrap(), server };
        assert_eq!(sock_diag(connection).unwrap(), listed(connection).unwrap());
        drop(stream);
        assert_eq!(System.owner(connection), Owner::Unknown);
    }

    #[test]
    fn a_listener_is_not_taken_for_a_client() {
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [client, server] = listeners.each_ref().map(|it| it.local_addr().unwrap());
        assert_eq!(System.owner(Connection { client, server }), Owner::Unknown);
    }
}
