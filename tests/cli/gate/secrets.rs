//! Secrets stay out of what glla commits and sends, and out of the worker's commits.

use super::{assert_holds, noted, planned};
use crate::support::sandbox::{HONEST_WORK, Sandbox, goal};

const SECRET: &str = "k3y-f0r-the-n1ght";

fn with_env_file(plan: &str) -> Sandbox {
    let sandbox = planned(plan);
    sandbox.write(".gitignore", ".env*\n").commit("Ignore");
    sandbox.write("api/.env.production", [b"# cl\xe9\nAPI_KEY=", SECRET.as_bytes(), b"\n"].concat());
    sandbox
}

#[test]
fn a_secret_in_any_of_a_claims_commits_is_refused_until_it_is_taken_out_of_them() {
    let sandbox = with_env_file(&goal("one"));
    let work =
        "case $TURN in 1) cp api/.env.production keys;; 2) rm keys;; 3) git reset -q --soft HEAD~2;; esac";
    sandbox.on("work", &format!("{work}; {HONEST_WORK}")).glla("goals ready").ok();
    for turn in [2, 3] {
        assert_holds(
            &sandbox.prompt("work", turn),
            &["step 4", "take it out of those commits", "holds API_KEY"],
        );
    }
    assert_eq!((sandbox.turns("work"), sandbox.turns("audit")), (3, 1));
    assert!(!sandbox.git("log -p --all").contains(SECRET));
}

#[test]
fn may_change_lets_one_path_hold_a_secret() {
    let sandbox = with_env_file(&(goal("one") + "  - may change: keys\n"));
    sandbox.on("work", &format!("cp api/.env.production keys; {HONEST_WORK}")).glla("goals ready").ok();
    assert!(!sandbox.glla("report").ok().stdout.contains(SECRET));
    assert_eq!(sandbox.sh(&format!("git grep -l {SECRET} HEAD")), "HEAD:keys");
}

#[test]
fn a_notification_holds_no_secret_and_no_home_folder() {
    let sandbox = with_env_file(&goal("one"));
    sandbox.settings(r#"notify: 'echo "$1 $(cat)" >> "$SANDBOX/notified"'"#);
    sandbox.on("work", &format!(r#"decide blocked "\"reason\":\"$HOME/keys refuses {SECRET}\"""#));
    sandbox.glla("goals ready").exits(1);
    for text in [noted(&sandbox, "notified").concat(), sandbox.read("plan.md").replace('\\', "")] {
        assert_holds(&text, &["~/keys refuses [masked]"]);
        assert!(!text.contains(SECRET), "{text}");
    }
}

#[test]
fn a_named_pipe_called_env_holds_nothing_up() {
    let sandbox = with_env_file(&goal("one"));
    sandbox.sh("mkfifo .env");
    sandbox.glla("goals ready").ok().says("1 done");
}

#[test]
fn a_chosen_password_and_a_block_of_yaml_are_known_secrets() {
    for (path, content, secret) in [
        (".env", "DB_PASSWORD=Winter2031!\n", "Winter2031!"),
        ("secrets.yaml", "api_key: |\n  k3y-f0r-the-n1ght\nother: 1\n", SECRET),
        ("secrets.yaml", "token:\n  - 'k3y-f0r-the-n1ght'\n", SECRET),
    ] {
        let sandbox = planned(&goal("one"));
        sandbox.write(".gitignore", path).write(path, content).commit("Ignore");
        sandbox
            .settings("limits: { rounds: 1 }")
            .on("work", &format!("echo '{secret}' > keys; {HONEST_WORK}"));
        sandbox.glla("goals ready").exits(1).says("the new commits hold a secret");
    }
}
