//! Reads the `socket_fdinfo` of macOS's <sys/proc_info.h>, which the libc crate lacks.

use std::net::{IpAddr, SocketAddr};

use super::listed::Socket;

const SOI_KIND: usize = 256;
const INSI_FPORT: usize = 264;
const INSI_LPORT: usize = 268;
const INSI_VFLAG: usize = 288;
const INSI_FADDR: usize = 296;
const INSI_LADDR: usize = 312;
const TCPSI_STATE: usize = 344;

const SOCKINFO_TCP: i32 = 2;
const INI_IPV4: u8 = 1;
const TSI_S_LISTEN: i32 = 1;

pub(super) fn tcp_socket(record: &[u8], process: u32) -> Option<Socket> {
    let number = |at| field(record, at).map(i32::from_le_bytes);
    if number(SOI_KIND)? != SOCKINFO_TCP {
        return None;
    }
    let is_ipv4 = record.get(INSI_VFLAG)? & INI_IPV4 != 0;
    let address = |ip: usize, port: usize| {
        // An IPv4 address takes the last four of the sixteen bytes.
        let ip = if is_ipv4 {
            IpAddr::from(field::<4>(record, ip + 12)?)
        } else {
            IpAddr::from(field::<16>(record, ip)?)
        };
        Some(SocketAddr::new(ip, u16::from_be_bytes(field(record, port)?)))
    };
    let is_listener = number(TCPSI_STATE)? == TSI_S_LISTEN;
    let remote = address(INSI_FADDR, INSI_FPORT).filter(|_| !is_listener);
    Some(Socket { local: address(INSI_LADDR, INSI_LPORT)?, remote, process })
}

fn field<const N: usize>(record: &[u8], at: usize) -> Option<[u8; N]> {
    record.get(at..)?.first_chunk().copied()
}

#[cfg(test)]
mod tests {
    use std::net::Ipv6Addr;

    use super::*;

    const LOOPBACK: [u8; 16] = [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 127, 0, 0, 1];
    const ESTABLISHED: i32 = 4;

    /// Member by member in the header's order, each aligned as C aligns it.
    fn record(kind: i32, vflag: u8, ends: [([u8; 16], u16); 2], state: i32) -> Vec<u8> {
        let [(local, local_port), (remote, remote_port)] = ends;
        let port = |port: u16| i32::from(port.swap_bytes()).to_le_bytes().to_vec();
        let unread = |sizes: &[usize]| sizes.iter().map(|&size| (size, vec![0xEE; size])).collect();
        let buffer_info = || unread(&[4, 4, 4, 4, 4, 2, 2]);
        let members: [Vec<(usize, Vec<u8>)>; 14] = [
            unread(&[4, 4, 8, 4, 4]),                            // proc_fileinfo
            unread(&[4, 2, 2, 8, 4, 4]),                         // vinfo_stat: device to group
            unread(&[8; 10]),                                    // its times, size and blocks
            unread(&[4, 4, 4, 4, 8, 8]),                         // its rest
            unread(&[8, 8, 4, 4, 4, 2, 2, 2, 2, 2, 2, 2, 2, 4]), // soi_so to soi_oobmark
            buffer_info(),
            buffer_info(),
            vec![(4, kind.to_le_bytes().to_vec()), (4, vec![0; 4])],
            vec![(8, port(remote_port)), (4, port(local_port))],
            unread(&[8, 4, 4]), // insi_gencnt to insi_flow
            vec![(1, vec![vflag]), (1, vec![64]), (4, vec![0; 4])],
            vec![(4, remote.to_vec()), (4, local.to_vec())],
            vec![(1, vec![0]), (4, vec![0]), (4, vec![0; 4]), (2, vec![0; 4])], // insi_v4, insi_v6
            vec![(4, state.to_le_bytes().to_vec())],
        ];
        let mut record = Vec::new();
        for (alignment, bytes) in members.concat() {
            record.resize(record.len().next_multiple_of(alignment), 0);
            record.extend(bytes);
        }
        record
    }

    fn ends(record: &[u8]) -> Option<(String, Option<String>)> {
        let socket = tcp_socket(record, 7)?;
        Some((socket.local.to_string(), socket.remote.map(|remote| remote.to_string())))
    }

    #[test]
    fn reads_a_connection_and_a_listener() {
        let connection = record(2, 1, [(LOOPBACK, 50000), (LOOPBACK, 37821)], ESTABLISHED);
        let expected = ("127.0.0.1:50000".into(), Some("127.0.0.1:37821".into()));
        assert_eq!(ends(&connection), Some(expected));
        let listener = record(2, 2, [(Ipv6Addr::LOCALHOST.octets(), 80), ([0; 16], 0)], 1);
        assert_eq!(ends(&listener), Some(("[::1]:80".into(), None)));
    }

    #[test]
    fn a_udp_socket_or_a_short_record_is_none() {
        let both = [(LOOPBACK, 50000), (LOOPBACK, 37821)];
        assert_eq!(ends(&record(1, 1, both, ESTABLISHED)), None);
        let whole = record(2, 1, both, ESTABLISHED);
        assert!((0..whole.len()).all(|length| ends(&whole[..length]).is_none()));
    }
}
