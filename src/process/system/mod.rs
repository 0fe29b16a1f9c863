//! What the operating system says about processes. `portable` has the same functions as the Linux files.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod linux_memory;
#[cfg(target_os = "linux")]
mod linux_spawn;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;

/// A process as a listing shows it. A later holder of the id has another `token`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Listed {
    pub pid: u32,
    token: u64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Row {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    pub session: u32,
    pub started: u64,
    /// False for a zombie.
    pub alive: bool,
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::io::AsyncReadExt;

    use crate::process::{Child, Launch};

    macro_rules! describes_a_child {
        ($name:ident, $system:path) => {
            #[tokio::test]
            async fn $name() {
                use $system as system;
                let launch =
                    Launch::new("sh", "/").args(["-c", "echo; read line", ") odd ("]).env("PROBE", "a=b");
                let mut child = Child::spawn(&launch).unwrap();
                child.stdout.as_mut().unwrap().read_u8().await.unwrap();
                let pid = child.pid();

                let row = system::row(pid).unwrap();
                assert_eq!(
                    (row.parent, row.group, row.session, row.alive),
                    (std::process::id(), pid, pid, true)
                );
                assert_eq!(system::row(pid).unwrap().started, row.started);
                assert!(!system::older_than(Duration::from_hours(1))(&row));
                assert_eq!(system::arguments(pid), ["sh", "-c", "echo; read line", ") odd ("]);
                assert!(system::environment(pid).contains(&"PROBE=a=b".into()));
                let listed = || system::list().into_iter().find(|listed| listed.pid == pid);
                assert_eq!(Some(listed().unwrap()), listed());

                let notice = system::exit_notice(pid);
                child.stop().await;
                if let Some(notice) = notice {
                    notice.readable().await.unwrap().retain_ready();
                }
                assert_eq!((system::row(pid), listed(), system::row(u32::MAX)), (None, None, None));
            }
        };
    }

    #[cfg(target_os = "linux")]
    describes_a_child!(linux_describes_a_child, super::linux);
    describes_a_child!(portable_describes_a_child, super::portable);

    #[test]
    fn both_twins_start_a_script_alike() {
        let folder = tempfile::tempdir().unwrap();
        let (root, script) = (folder.path().canonicalize().unwrap(), folder.path().join("script"));
        std::os::unix::fs::symlink("/bin/sh", &script).unwrap();
        let launch = Launch::new(&script, &root).args(["-c", "echo $(pwd -P) $PROBE ${HOME-unset}; cat"]);
        let launch = launch.env("PROBE", "a=b").unset("HOME");
        for spawn in [super::spawn, super::portable::spawn] {
            let (output, stdout) = std::io::pipe().unwrap();
            let nothing = || std::fs::File::open("/dev/null").unwrap().into();
            let pid = spawn(&launch, [nothing(), stdout.into(), nothing()]).unwrap();
            assert_eq!(std::io::read_to_string(output).unwrap(), format!("{} a=b unset\n", root.display()));
            assert_eq!(unsafe { libc::getpgid(pid.cast_signed()) }, pid.cast_signed());
            assert!(
                spawn(&Launch::new("no-such-program", &root), [nothing(), nothing(), nothing()]).is_err()
            );
        }
    }

    #[test]
    fn portable_adopts_nothing() {
        assert!(!super::portable::become_subreaper());
    }
}
