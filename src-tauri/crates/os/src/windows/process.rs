//! The child runs in a job object, which Windows kills when our handle to it closes.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::PathBuf;

use tokio::process::{Child, Command};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, PROCESS_QUERY_LIMITED_INFORMATION, QueryFullProcessImageNameW,
};

use super::security::{check, open_process};

pub struct ProcessTree {
    job: OwnedHandle,
}

impl ProcessTree {
    pub fn spawn(command: &mut Command, _folders: &[PathBuf]) -> io::Result<(Child, Self)> {
        // SAFETY: both arguments may be null.
        let job = unsafe { CreateJobObjectW(std::ptr::null(), std::ptr::null()) };
        check((!job.is_null()).into())?;
        // SAFETY: the handle was just created, and nothing else owns it.
        let job = unsafe { OwnedHandle::from_raw_handle(job) };
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        // SAFETY: the handle is open, and the pointer and size are those of `limits`.
        check(unsafe {
            SetInformationJobObject(
                job.as_raw_handle(),
                JobObjectExtendedLimitInformation,
                (&raw const limits).cast(),
                size_of_val(&limits) as u32,
            )
        })?;
        let child = command.creation_flags(CREATE_NO_WINDOW).spawn()?;
        if let Some(process) = child.raw_handle() {
            // SAFETY: both handles are open.
            check(unsafe { AssignProcessToJobObject(job.as_raw_handle(), process) })?;
        }
        Ok((child, Self { job }))
    }

    pub async fn kill(self) {
        drop(self.job);
    }
}

/// Nothing of ours outlives us here, so the folders of a killed process stay.
pub struct Watchdog;

impl Watchdog {
    pub fn spawn(_folders: &[PathBuf]) -> io::Result<Self> {
        Ok(Self)
    }
}

pub fn program_of(process_id: u32) -> io::Result<PathBuf> {
    let process = open_process(process_id, PROCESS_QUERY_LIMITED_INFORMATION)?;
    let mut path = [0_u16; 1024];
    let mut length = path.len() as u32;
    // SAFETY: the handle is open, and the buffer is of the stated length.
    check(unsafe {
        QueryFullProcessImageNameW(process.as_raw_handle(), 0, path.as_mut_ptr(), &mut length)
    })?;
    Ok(String::from_utf16_lossy(&path[..length as usize]).into())
}
