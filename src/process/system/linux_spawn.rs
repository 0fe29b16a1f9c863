//! Starts a program in a new session without copying this process, which the standard library cannot yet do.
//!
//! The copy costs about as much as a small check does.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString, c_char, c_int};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::{env, io, ptr};

use crate::process::Launch;

/// Returns the child's id. A bare program name is looked up on this process's `PATH`.
pub fn spawn(launch: &Launch, streams: [OwnedFd; 3]) -> io::Result<u32> {
    let mut variables: BTreeMap<OsString, OsString> = env::vars_os().collect();
    variables.retain(|name, _| !launch.unset.contains(name));
    variables.extend(launch.env.iter().cloned());
    let variables =
        variables.iter().map(|(name, value)| c_string(&[name, OsStr::new("="), value].join(OsStr::new(""))));
    let variables = variables.collect::<io::Result<Vec<_>>>()?;
    let words = [&launch.program].into_iter().chain(&launch.args).map(|word| c_string(word));
    let mut words = words.collect::<io::Result<Vec<_>>>()?;
    let folder = c_string(launch.cwd.as_os_str())?;
    start(&words, &variables, &folder, &streams).or_else(|error| {
        // As in a shell, a script need not have a `#!` line.
        if error.raw_os_error() != Some(libc::ENOEXEC) {
            return Err(error);
        }
        words.insert(0, c"/bin/sh".into());
        start(&words, &variables, &folder, &streams)
    })
}

fn start(
    words: &[CString],
    variables: &[CString],
    folder: &CString,
    streams: &[OwnedFd; 3],
) -> io::Result<u32> {
    let list = |strings: &[CString]| -> Vec<*mut c_char> {
        strings.iter().map(|string| string.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
    };
    let (words, variables, mut pid) = (list(words), list(variables), 0);
    let (mut actions, mut attributes, mut signals) =
        (MaybeUninit::uninit(), MaybeUninit::uninit(), MaybeUninit::uninit());
    let (actions, attributes, signals) =
        (actions.as_mut_ptr(), attributes.as_mut_ptr(), signals.as_mut_ptr());
    // SAFETY: each structure is initialised before its use and destroyed after it, and all pointers outlive the calls.
    unsafe {
        checked(libc::posix_spawn_file_actions_init(actions))?;
        checked(libc::posix_spawnattr_init(attributes))?;
        let mut spawn = || {
            for (stream, number) in streams.iter().zip(0..) {
                checked(libc::posix_spawn_file_actions_adddup2(actions, stream.as_raw_fd(), number))?;
            }
            checked(libc::posix_spawn_file_actions_addchdir_np(actions, folder.as_ptr()))?;
            // Rust ignores SIGPIPE, and a child would inherit that.
            libc::sigemptyset(signals);
            libc::sigaddset(signals, libc::SIGPIPE);
            checked(libc::posix_spawnattr_setsigdefault(attributes, signals))?;
            let flags = c_int::from(libc::POSIX_SPAWN_SETSID) | libc::POSIX_SPAWN_SETSIGDEF;
            checked(libc::posix_spawnattr_setflags(attributes, flags as libc::c_short))?;
            checked(libc::posix_spawnp(
                &mut pid,
                words[0],
                actions,
                attributes,
                words.as_ptr(),
                variables.as_ptr(),
            ))
        };
        let spawned = spawn();
        libc::posix_spawnattr_destroy(attributes);
        libc::posix_spawn_file_actions_destroy(actions);
        spawned.map(|()| pid.cast_unsigned())
    }
}

fn checked(code: c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}

fn c_string(text: &OsStr) -> io::Result<CString> {
    Ok(CString::new(text.as_bytes())?)
}
