//! An orphan loses its parents here, but never its sandbox. So we ask what a process may do: only
//! one of ours may read its own folder and not the folder around that.

use std::ffi::{CString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};

use super::Enclosure;

const FILTER_PATH: c_int = 1;
const MOST_PROCESSES: usize = 100_000;

unsafe extern "C" {
    static SANDBOX_CHECK_NO_REPORT: c_int;
    fn sandbox_check(process: c_int, operation: *const c_char, filter: c_int, ...) -> c_int;
    fn proc_listallpids(buffer: *mut c_int, bytes: c_int) -> c_int;
}

pub fn holds(enclosure: &Enclosure, process: u32) -> Option<bool> {
    Some(may_read(process, &enclosure.own)? && !may_read(process, enclosure.own.parent()?)?)
}

pub fn of(enclosure: &Enclosure) -> Vec<u32> {
    let mut all = vec![0; MOST_PROCESSES];
    // SAFETY: the size is the buffer's own.
    let count = unsafe { proc_listallpids(all.as_mut_ptr(), size_of_val(&*all) as c_int) };
    let all = all.into_iter().take(count.max(0) as usize).map(|process| process as u32);
    all.filter(|process| holds(enclosure, *process) == Some(true)).collect()
}

/// Whether any was left. One may have started another, so all are looked for again.
pub fn sweep(enclosure: &Enclosure, _members: &[u32]) -> bool {
    let members = of(enclosure).into_iter().filter_map(|process| Pid::from_raw(process as i32));
    members.filter(|process| kill_process(*process, Signal::KILL).is_ok()).count() > 0
}

fn may_read(process: u32, path: &Path) -> Option<bool> {
    let (path, operation) = (CString::new(path.as_os_str().as_bytes()).ok()?, c"file-read-data");
    // SAFETY: a path filter takes one C string, and both strings outlive the call.
    let answer = unsafe {
        let filter = FILTER_PATH | SANDBOX_CHECK_NO_REPORT;
        sandbox_check(process as c_int, operation.as_ptr(), filter, path.as_ptr())
    };
    (answer >= 0).then_some(answer == 0)
}
