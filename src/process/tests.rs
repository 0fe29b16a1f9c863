//! Starting, ending and finding real processes.

use std::path::Path;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio_util::sync::CancellationToken;

use super::*;

fn shell(command: &str) -> Launch {
    Launch::shell(command, Path::new("/"))
}

fn marked(owner: &Owner, command: &str) -> Launch {
    let (key, value) = owner.env();
    shell(command).env(key, value)
}

fn new_owner() -> Owner {
    Owner::new(&format!("{} {:?}", std::process::id(), std::thread::current().name()))
}

async fn finish(launch: &Launch) -> Finished {
    run(launch, None, &CancellationToken::new(), &mut |_| {}).await.unwrap()
}

/// A job that is in a session of its own when it prints its id. macOS has no `setsid` program.
const DAEMON: &str =
    r#"perl -MPOSIX -e 'setsid; $| = 1; print "$$\n"; close STDOUT; close STDERR; sleep 600'"#;

/// Runs a command that prints the id of a daemon that it started.
async fn daemon(launch: &Launch) -> Process {
    Process::find(finish(launch).await.stdout.trim().parse().unwrap()).unwrap()
}

fn detached(job: &str) -> String {
    format!("read pid < <({job} 2>&-); echo $pid")
}

/// Starts a command and reads the process id that it prints first.
async fn start(launch: &Launch) -> (Child, Process) {
    let mut child = Child::spawn(launch).unwrap();
    let line = Stream::new(child.stdout.as_mut()).line().await.unwrap().unwrap();
    (child, Process::find(line.parse().unwrap()).unwrap())
}

async fn soon<T>(event: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), event).await.expect("it did not happen")
}

fn pids(processes: &[Process]) -> Vec<u32> {
    processes.iter().map(|process| process.pid).collect()
}

#[tokio::test]
async fn output_is_streamed_and_kept() {
    let launch = shell(r#"cat; echo "$WORD ${HOME-unset} $PWD"; printf 'bad \377' >&2; exit 3"#);
    let (launch, mut streamed) = (launch.env("WORD", "語").unset("HOME"), String::new());
    let finished = run(&launch, None, &CancellationToken::new(), &mut |text| streamed += text).await.unwrap();
    assert_eq!((finished.exit, finished.stdout.as_str()), (Exit::Code(3), "語 unset /\n"));
    assert_eq!(finished.output.replace(&finished.stdout, ""), "bad \u{fffd}");
    assert_eq!(streamed, finished.output);
}

#[tokio::test]
async fn any_failing_part_fails_a_shell_command() {
    for (command, exit) in [("false | cat", 1), ("false; true", 1), ("--version", 127), ("true", 0)] {
        assert_eq!(finish(&shell(command)).await.exit, Exit::Code(exit), "{command}");
    }
    assert_eq!(finish(&shell("kill -9 $$")).await.exit.to_string(), "killed by signal 9");
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let launch = Launch::new("glla-no-such-program", "/");
    let error = run(&launch, None, &CancellationToken::new(), &mut |_| {}).await.unwrap_err();
    assert!(error.message.starts_with("cannot start glla-no-such-program in /"), "{error}");
}

#[tokio::test]
async fn a_script_needs_no_first_line_and_the_childs_path_chooses_no_program() {
    let folder = tempfile::tempdir().unwrap();
    finish(&Launch::shell("echo 'echo script' > echo; chmod +x echo", folder.path())).await;
    assert_eq!(finish(&Launch::new("./echo", folder.path())).await.stdout, "script\n");
    assert_eq!(
        finish(&Launch::new("echo", "/").arg("real").env("PATH", folder.path())).await.stdout,
        "real\n"
    );
}

#[tokio::test]
async fn git_opens_no_editor_and_asks_for_no_password() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"git init -q; printf '#!/bin/sh\ntouch "$HOME/opened"' > dialog; chmod +x dialog
        for key in core.editor sequence.editor core.askPass; do git config $key "$PWD/dialog"; done
        git config user.name Test; git config user.email test@example.com
        git add dialog; git commit -qm One; git commit -q --amend; git rebase -qi --root
        echo url=https://example.invalid | git credential fill"#;
    let launch =
        Launch::shell(script, folder.path()).env("HOME", folder.path()).env("GIT_CONFIG_NOSYSTEM", "1");
    let finished = finish(&launch.unset("XDG_CONFIG_HOME").env("LANGUAGE", "en")).await;
    assert!(finished.output.contains("terminal prompts disabled"), "{}", finished.output);
    assert!(!folder.path().join("opened").exists());
}

#[tokio::test]
async fn suspended_children_do_nothing_until_they_are_let_go() {
    let owner = new_owner();
    let (mut child, process) = start(&marked(&owner, "echo $$; read line")).await;
    let job = daemon(&marked(&owner, &detached(DAEMON))).await;
    let suspended = suspend(&owner);
    child.stdin.take().unwrap().write_all(b"go\n").await.unwrap();
    for pid in [process.pid, job.pid] {
        let state = shell(&format!("ps -o stat= -p {pid}"));
        soon(async { while !finish(&state).await.stdout.contains('T') {} }).await;
    }
    drop(suspended);
    assert!(soon(child.wait()).await.success());
    end(&[job]).await;
}

#[tokio::test]
async fn a_compiler_server_is_picked_from_the_jobs() {
    let owner = new_owner();
    let (_server, _) = start(&marked(&owner, "exec -a sccache bash <<<'echo $$; sleep 600'")).await;
    let (_build, build) = start(&marked(&owner, "echo $$; read line")).await;
    let servers = compiler_servers(&owner.jobs(&[]));
    assert!(servers.iter().any(|server| server.command == "sccache") && !build.is_among(&servers));
}

#[tokio::test]
async fn a_flood_keeps_its_start_and_end() {
    let finished = finish(&shell("echo first; head -c 8000000 /dev/zero; echo last")).await;
    assert!(finished.output.len() <= 256 << 10);
    assert!(finished.output.starts_with("first\n") && finished.output.ends_with("last\n"));
}

#[tokio::test]
async fn a_flood_cannot_outrun_the_timeout() {
    let (launch, stop) = (shell("yes & yes >&2"), CancellationToken::new());
    let finished = soon(run(&launch, Some(Duration::from_millis(50)), &stop, &mut |_| {})).await.unwrap();
    assert_eq!(finished.exit, Exit::TimedOut);
}

#[tokio::test]
async fn a_job_that_holds_the_pipe_is_ended_and_not_waited_for() {
    let finished = soon(finish(&shell("sleep 600 & echo $!"))).await;
    assert!(finished.exit.success());
    assert_eq!(Process::find(finished.stdout.trim().parse().unwrap()), None);
}

#[tokio::test]
async fn stopping_reaches_a_child_in_another_session_and_keeps_last_words() {
    let launch = shell(&format!("trap 'echo bye; exit' TERM; {DAEMON} & while :; do wait || :; done"));
    let stop = CancellationToken::new();
    let finished = soon(run(&launch, None, &stop, &mut |_| stop.cancel())).await.unwrap();
    let (pid, rest) = finished.stdout.split_once('\n').unwrap();
    assert_eq!((finished.exit, rest), (Exit::Stopped, "bye\n"));
    assert_eq!(Process::find(pid.parse().unwrap()), None);
}

#[tokio::test]
async fn stop_asks_first_and_kills_last() {
    let mut polite = Child::spawn(&Launch::new("cat", "/")).unwrap();
    assert!(matches!(polite.stop().await, Exit::Code(0)));
    let (mut deaf, _) = start(&shell("echo $$; exec sleep 600")).await;
    assert_eq!(deaf.stop().await, Exit::Signal(libc::SIGTERM));
    let (mut stubborn, job) = start(&shell("trap '' TERM; sleep 600 & echo $!; wait")).await;
    assert_eq!(stubborn.stop().await, Exit::Signal(libc::SIGKILL));
    assert!(!job.is_alive());
}

#[tokio::test]
async fn dropping_a_child_kills_its_group() {
    let (child, job) = start(&shell("sleep 600 & echo $!; wait")).await;
    drop(child);
    soon(ended(&[job])).await;
}

#[tokio::test]
async fn a_released_job_lives_on_and_may_print() {
    let folder = tempfile::tempdir().unwrap();
    let script = "(read go; head -c 1000000 /dev/zero; touch survived) <&0 & echo $!";
    let (mut child, job) = start(&Launch::shell(script, folder.path())).await;
    let mut stdin = child.stdin.take().unwrap();
    assert!(child.wait().await.success());
    child.release();
    stdin.write_all(b"go\n").await.unwrap();
    soon(ended(&[job])).await;
    assert!(folder.path().join("survived").exists());
}

#[tokio::test]
async fn a_later_holder_of_an_id_is_left_alone() {
    let (_child, process) = start(&shell("echo $$; read line")).await;
    let earlier = [Process { started: process.started - 1, ..process.clone() }];
    end(&earlier).await;
    assert!(process.is_alive() && !earlier[0].is_alive());
    assert_eq!(with_descendants(&earlier), []);
}

#[tokio::test]
async fn ending_takes_what_a_stubborn_job_starts_meanwhile() {
    let owner = new_owner();
    let script = "trap 'sleep 600 &' TERM; echo $$; while :; do read -t 1 line || :; done";
    let (_child, job) = start(&marked(&owner, script)).await;
    end(&[job]).await;
    assert_eq!(owner.jobs(&[]), []);
}

#[tokio::test]
async fn an_owner_finds_its_own_daemons_only() {
    let (owner, other) = (new_owner(), Owner::new(&format!("other {}", std::process::id())));
    assert_eq!(owner.jobs(&[]), []);
    let ours = [daemon(&marked(&owner, &detached(DAEMON))).await];
    let theirs = [daemon(&marked(&other, &detached(DAEMON))).await];
    assert_eq!(owner.jobs(&[]), ours);
    assert_eq!(owner.jobs(&ours), []);

    let next_start = new_owner();
    end(&next_start.strays()).await;
    assert!(!ours[0].is_alive() && theirs[0].is_alive());
    end(&theirs).await;
}

#[tokio::test]
async fn a_nested_runs_children_belong_to_both_owners() {
    let (outer, inner) = (new_owner(), Owner::new(&format!("inner {}", std::process::id())));
    let script = format!("export {}=1; {}", inner.env().0.display(), detached(DAEMON));
    let job = [daemon(&marked(&outer, &script)).await];
    assert_eq!((outer.jobs(&[]), inner.jobs(&[])), (job.to_vec(), job.to_vec()));
    end(&job).await;
}

#[tokio::test]
async fn sparing_is_exact_and_descent_needs_no_mark() {
    let owner = new_owner();
    let (child, job) = start(&marked(&owner, "env -i /bin/sh -c 'echo $$; read line'; true")).await;
    let agent = [Process::find(child.pid()).unwrap()];
    assert_eq!(pids(&owner.jobs(&agent)), [job.pid]);
    assert_eq!(owner.jobs(&with_descendants(&agent)), []);
}

#[tokio::test]
async fn a_job_that_shows_no_environment_is_found_by_its_session() {
    let (owner, hidden) = (new_owner(), r#"env -i perl -e '$| = 1; print "$$\n"; sleep 600'"#);
    let (_child, stranger) = start(&shell(&format!("exec {hidden}"))).await;
    let (mut child, job) = start(&marked(&owner, &format!("{hidden} &"))).await;
    child.wait().await;
    child.release();
    let (_running, beside_a_marked_one) = start(&marked(&owner, &format!("({hidden} &); read line"))).await;
    let jobs = owner.jobs(&[]);
    end(&jobs).await;
    assert!(job.is_among(&jobs) && beside_a_marked_one.is_among(&jobs) && stranger.is_alive());
}

/// Adoption and death concern the whole process, so each of these runs in a test process of its own.
#[cfg(target_os = "linux")]
mod whole_process {
    use std::process::{Command, Stdio};

    use super::*;

    fn again() -> Command {
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.args(["--exact", std::thread::current().name().unwrap()]).env("GLLA_TEST_ALONE", "1");
        again
    }

    /// True in the new process. In the first one it runs the new one and passes on its failure.
    fn is_alone() -> bool {
        if std::env::var_os("GLLA_TEST_ALONE").is_some() {
            return true;
        }
        let report = String::from_utf8(again().output().unwrap().stdout).unwrap();
        assert!(report.contains("ok. 1 passed"), "{report}");
        false
    }

    #[tokio::test]
    async fn our_death_ends_all_but_the_jobs_of_finished_turns() {
        if std::env::var_os("GLLA_TEST_ALONE").is_some() {
            let job = "(trap '' TERM; exec sleep 600) & echo $!";
            let (_command, its_child) = start(&shell(&format!("{job}; wait"))).await;
            let (mut finished, released) = start(&shell(job)).await;
            finished.wait().await;
            finished.release();
            let (mut agent, agents_job) = start(&shell(&format!("{job}; wait"))).await;
            agent.only_term_at_our_death();
            let all = [its_child, Process::find(agent.pid()).unwrap(), released, agents_job];
            eprintln!("{}", serde_json::to_string(&all).unwrap());
            rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::KILL).unwrap();
        }
        let all: Vec<Process> =
            serde_json::from_slice(&again().arg("--nocapture").output().unwrap().stderr).unwrap();
        let (doomed, spared) = all.split_at(2);
        soon(ended(doomed)).await;
        let are_alive = spared.iter().all(Process::is_alive);
        kill(spared);
        assert!(are_alive);
    }

    #[tokio::test]
    async fn a_daemon_with_no_environment_is_found_and_reaped() {
        if !is_alone() {
            return;
        }
        let owner = new_owner();
        owner.adopt_orphans();
        let job = [daemon(&marked(&owner, &detached(&format!("env -i {DAEMON}")))).await];
        assert_eq!(owner.jobs(&[]), job);

        let mut exited = Command::new("false").spawn().unwrap();
        let mut awaited = Child::spawn(&shell("exit 7")).unwrap();
        ended(&Vec::from_iter([exited.id(), awaited.pid()].into_iter().filter_map(Process::find))).await;
        end(&job).await;
        let vanished = format!("while kill -0 {}; do sleep 0.01; done", job[0].pid);
        soon(finish(&shell(&vanished))).await;
        assert_eq!((exited.wait().unwrap().code(), awaited.wait().await), (Some(1), Exit::Code(7)));
    }

    #[tokio::test]
    async fn our_own_helpers_and_their_daemons_are_not_jobs() {
        if !is_alone() {
            return;
        }
        let owner = new_owner();
        owner.adopt_orphans();
        let mut helper = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let mut git = Command::new("git");
        crate::process::in_new_session(&mut git);
        let (mut git, _awaited) =
            crate::process::Awaited::spawn(git.arg("stripspace").stdin(Stdio::piped())).unwrap();
        let _notifier = start(&shell("exec env -i /bin/sh -c 'echo $$; read line'")).await;
        let browser = daemon(&shell(&detached(DAEMON))).await;
        let signer = daemon(&marked(&owner, &detached(&format!("exec -a gpg-agent {DAEMON}")))).await;
        let jobs = owner.jobs(&[]);
        end(&[browser, signer]).await;
        assert_eq!(jobs, []);
        assert!(git.wait().unwrap().success() && helper.wait().unwrap().success());
    }

    #[tokio::test]
    async fn orphans_of_a_child_that_was_there_before_are_not_jobs() {
        if !is_alone() {
            return;
        }
        let mut earlier = Command::new("bash");
        earlier.args(["-c", &format!("read go; {}", detached(DAEMON))]);
        let earlier = earlier.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let owner = new_owner();
        owner.adopt_orphans();
        let printed = String::from_utf8(earlier.wait_with_output().unwrap().stdout).unwrap();
        let stranger = Process::find(printed.trim().parse().unwrap()).unwrap();
        let jobs = owner.jobs(&[]);
        end(&[stranger]).await;
        assert_eq!(jobs, []);
    }
}
