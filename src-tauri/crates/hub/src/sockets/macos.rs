//! macOS: libproc, which tells of the open sockets of the user's own processes.
//!
//! The `pcblist` sysctls would not do: from macOS 27 on they show only the calling process.

use std::ffi::{c_int, c_void};

use super::listed::{Socket, SocketList};
use super::macos_record;

// From <sys/proc_info.h>.
const PROC_UID_ONLY: u32 = 4;
const PROC_PIDFDSOCKETINFO: c_int = 3;

pub(super) struct System;

impl SocketList for System {
    fn sockets(&self) -> impl Iterator<Item = Socket> {
        // SAFETY: the buffer is null or of the stated size.
        let processes = list(0_u32, |buffer, size| unsafe {
            libc::proc_listpids(PROC_UID_ONLY, libc::geteuid(), buffer, size)
        });
        processes.into_iter().flat_map(sockets_of)
    }

    /// Only those are listed.
    fn is_the_users(&self, _process: u32) -> bool {
        true
    }

    fn name(&self, process: u32) -> Option<String> {
        let mut name = [0_u8; 256];
        // SAFETY: the buffer is of the stated size.
        let length = unsafe {
            libc::proc_name(process as c_int, name.as_mut_ptr().cast(), name.len() as u32)
        };
        (length > 0).then(|| String::from_utf8_lossy(&name[..length as usize]).into_owned())
    }
}

fn sockets_of(process: u32) -> impl Iterator<Item = Socket> {
    let id = process as c_int;
    // SAFETY: the buffer is null or of the stated size.
    let files = list(libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 }, |buffer, size| unsafe {
        libc::proc_pidinfo(id, libc::PROC_PIDLISTFDS, 0, buffer, size)
    });
    let is_socket = |file: &libc::proc_fdinfo| file.proc_fdtype == libc::PROX_FDTYPE_SOCKET as u32;
    files.into_iter().filter(is_socket).filter_map(move |file| {
        // With room for a later system's longer record.
        let mut record = [0_u8; 2048];
        let (buffer, size) = (record.as_mut_ptr().cast(), record.len() as c_int);
        // SAFETY: the buffer is of the stated size.
        let length =
            unsafe { libc::proc_pidfdinfo(id, file.proc_fd, PROC_PIDFDSOCKETINFO, buffer, size) };
        macos_record::tcp_socket(record.get(..usize::try_from(length).ok()?)?, process)
    })
}

/// `fill` gives the bytes that it wrote or, with no buffer, those that it needs.
fn list<T: Clone>(blank: T, fill: impl Fn(*mut c_void, c_int) -> c_int) -> Vec<T> {
    let count = |bytes: c_int| usize::try_from(bytes).unwrap_or(0) / size_of::<T>();
    // The list may grow between the two calls.
    let mut items = vec![blank; count(fill(std::ptr::null_mut(), 0)) + 64];
    let written = fill(items.as_mut_ptr().cast(), size_of_val(items.as_slice()) as c_int);
    items.truncate(count(written));
    items
}
