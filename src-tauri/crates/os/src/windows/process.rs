//! The child runs in a job object, which Windows kills when our handle to it closes.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::PathBuf;

use tokio::process::{Child, Command};
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW,
};

use super::security::check;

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

/// Outside the starter's job where that is allowed, as agents end the whole job of a relay.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    // A child would inherit these whatever its own are, and keep the agent's pipes open.
    for handle in
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()]
    {
        // SAFETY: for a handle that is not open, the call only fails.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    let flags = CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW;
    let outside_job = command.creation_flags(flags | CREATE_BREAKAWAY_FROM_JOB).spawn();
    outside_job.or_else(|_| command.creation_flags(flags).spawn())
}
