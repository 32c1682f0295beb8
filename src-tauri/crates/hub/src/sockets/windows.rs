//! Windows: the TCP table, which names the process of every account's sockets.

use std::net::{IpAddr, SocketAddr};

use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, NO_ERROR};
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, MIB_TCP_STATE_LISTEN, MIB_TCP6ROW_OWNER_PID, MIB_TCPROW_OWNER_PID,
    TCP_TABLE_OWNER_PID_ALL,
};
use windows_sys::Win32::Networking::WinSock::{ADDRESS_FAMILY, AF_INET, AF_INET6};

use super::listed::{Socket, SocketList};

const USUAL_TABLE_BYTES: u32 = 64 << 10;
/// The table may grow between asking for its size and reading it.
const ATTEMPTS: usize = 4;

pub(super) struct System;

impl SocketList for System {
    fn sockets(&self) -> impl Iterator<Item = Socket> {
        // The rows of no process are what is left of closed connections.
        every_socket().filter(|socket| socket.process != 0)
    }

    fn is_the_users(&self, process: u32) -> bool {
        os::runs_as_this_account(process).unwrap_or(false)
    }

    fn name(&self, process: u32) -> Option<String> {
        Some(os::program_of(process).ok()?.file_name()?.to_string_lossy().into_owned())
    }
}

fn every_socket() -> impl Iterator<Item = Socket> {
    // SAFETY: each family's table has rows of that type.
    let (ipv4, ipv6) =
        unsafe { (rows::<MIB_TCPROW_OWNER_PID>(AF_INET), rows::<MIB_TCP6ROW_OWNER_PID>(AF_INET6)) };
    let ipv4 = ipv4.into_iter().map(|row| {
        let local = address(row.dwLocalAddr.to_ne_bytes(), row.dwLocalPort);
        let remote = address(row.dwRemoteAddr.to_ne_bytes(), row.dwRemotePort);
        socket(local, remote, row.dwState, row.dwOwningPid)
    });
    ipv4.chain(ipv6.into_iter().map(|row| {
        let local = address(row.ucLocalAddr, row.dwLocalPort);
        socket(local, address(row.ucRemoteAddr, row.dwRemotePort), row.dwState, row.dwOwningPid)
    }))
}

fn socket(local: SocketAddr, remote: SocketAddr, state: u32, process: u32) -> Socket {
    Socket { local, remote: (state != MIB_TCP_STATE_LISTEN as u32).then_some(remote), process }
}

fn address(ip: impl Into<IpAddr>, port: u32) -> SocketAddr {
    SocketAddr::new(ip.into(), u16::from_be(port as u16))
}

/// # Safety
/// `Row` is the row of this family's table.
unsafe fn rows<Row: Copy>(family: ADDRESS_FAMILY) -> Vec<Row> {
    let mut size = USUAL_TABLE_BYTES;
    for _ in 0..ATTEMPTS {
        let mut table = vec![0_u32; (size as usize).div_ceil(4)];
        let (buffer, kind) = (table.as_mut_ptr().cast(), TCP_TABLE_OWNER_PID_ALL);
        // SAFETY: the buffer is of the stated size.
        match unsafe { GetExtendedTcpTable(buffer, &mut size, 0, family.into(), kind, 0) } {
            NO_ERROR => {
                let (count, first) = (table[0] as usize, table[1..].as_ptr().cast());
                // SAFETY: a table is a count and then that many rows, aligned as the count is.
                return unsafe { std::slice::from_raw_parts(first, count) }.to_vec();
            }
            ERROR_INSUFFICIENT_BUFFER => size += USUAL_TABLE_BYTES,
            _ => break,
        }
    }
    Vec::new()
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn the_table_has_a_listener_and_both_ends_of_its_connection() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let stream = TcpStream::connect(server).unwrap();
        let (_accepted, client) = (listener.accept().unwrap(), stream.local_addr().unwrap());
        let listed = Vec::from_iter(every_socket().map(|socket| (socket.local, socket.remote)));
        for ends in [(server, None), (server, Some(client)), (client, Some(server))] {
            assert!(listed.contains(&ends), "{ends:?}");
        }
    }

    #[test]
    fn a_process_is_the_users_only_if_it_can_be_asked() {
        let (this, none) = (std::process::id(), u32::MAX - 3);
        assert!(System.is_the_users(this) && !System.is_the_users(none));
        let program = std::env::current_exe().unwrap();
        assert_eq!(System.name(this).as_deref(), program.file_name().unwrap().to_str());
    }
}
