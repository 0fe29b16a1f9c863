//! What the operating system says about processes. `portable` has the same functions as `linux`.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use portable::*;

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
                assert_eq!(system::arguments(pid), ["sh", "-c", "echo; read line", ") odd ("]);
                assert!(system::environment(pid).contains(&"PROBE=a=b".into()));
                assert!(system::list().contains(&pid));
                assert_eq!(system::folder(pid), Some("/".into()));
                assert_eq!(system::pid_namespace().split_whitespace().count(), 1);

                let notice = system::exit_notice(pid);
                child.stop().await;
                if let Some(notice) = notice {
                    notice.readable().await.unwrap().retain_ready();
                }
                assert_eq!(
                    (system::row(pid), system::list().contains(&pid), system::row(u32::MAX)),
                    (None, false, None)
                );
            }
        };
    }

    #[cfg(target_os = "linux")]
    describes_a_child!(linux_describes_a_child, super::linux);
    describes_a_child!(portable_describes_a_child, super::portable);

    #[test]
    fn portable_adopts_nothing() {
        assert!(!super::portable::become_subreaper());
    }
}
