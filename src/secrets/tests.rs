use std::fs;

use serde_json::json;

use super::*;
use crate::event::Role;
use crate::plan::escape;

const S: &str = "madeup0Secret1Value2For3Tests4";
const OTHER: &str = "q7Zr2Lx9Vb4Nw8Kd3Hs6Tj";

fn variables(variables: &[(&str, &str)]) -> Secrets {
    let mut secrets = Secrets::default();
    for (name, value) in variables {
        values::add_variable(&mut secrets.known, name, value);
    }
    secrets
}

fn file(path: &str, content: impl AsRef<[u8]>) -> Secrets {
    let worktree = tempfile::tempdir().unwrap();
    let file = worktree.path().join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, content).unwrap();
    Secrets::of_environment(worktree.path()).with_files(worktree.path(), &[path.to_owned()])
}

fn names(secrets: &Secrets, content: impl AsRef<[u8]>) -> Vec<String> {
    secrets.find(content.as_ref()).into_iter().map(|found| found.name).collect()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Put together here, so that no scanner takes this file for a leak.
fn private_key(body: &str) -> String {
    format!("-----BEGIN RSA {0}-----\n{body}\n-----END RSA {0}-----", "PRIVATE KEY")
}

#[test]
fn secrets_are_masked_and_ordinary_values_are_not() {
    let secrets = variables(&[
        ("ACME_API_KEY", "sk-123456"),
        ("PGPASSWORD", "sk-123456-longer"),
        ("DATABASE_URL", "postgres://app:hunter22@db/app"),
        ("REPO_URL", &format!("https://{S}@example.invalid/x.git")),
        ("GIT_AUTHOR_NAME", "Some Author"),
        ("USE_TOKEN", "true"),
        ("DB_PASSWORD", "password"),
        ("AUTH_URL", "http://localhost:3000"),
        ("SSH_KEY_PATH", "/srv/keys/deploy"),
    ]);
    assert_eq!(secrets.mask(&format!("sk-123456 sk-123456-longer hunter22 {S}")), [MASK; 4].join(" "));
    let ordinary = "Some Author true password http://localhost:3000 /srv/keys/deploy";
    assert_eq!(secrets.mask(ordinary), ordinary);
    assert!(!format!("{secrets:?}").contains("hunter22"));
}

#[test]
fn the_usual_names_of_secrets_are_known() {
    for name in
        ["MYSQL_PWD", "API_KEYS", "APP_SECRETS", "SLACK_WEBHOOK_URL", "apiKey", "TOKEN2", "SECRET_KEY_BASE"]
    {
        assert_eq!(names(&variables(&[(name, S)]), S), [name]);
    }
    for name in ["PWD", "OLDPWD", "MAX_TOKENS", "SSH_AUTH_SOCK", "COMPASS", "GIT_CONFIG_KEY_0"] {
        assert_eq!(variables(&[(name, S)]).mask(S), S, "{name}");
    }
}

#[test]
fn a_value_that_is_part_of_an_id_is_spared() {
    let secrets = variables(&[("POSTGRES_PASSWORD", "postgres"), ("API_KEY", S)]);
    assert_eq!(secrets.mask("use-postgres"), "use-[masked]");
    let secrets = secrets.sparing(["use-postgres"].into_iter());
    assert_eq!(secrets.mask(&format!("use-postgres {S}")), "use-postgres [masked]");
}

#[test]
fn overlapping_secrets_leave_nothing_showing() {
    let secrets = variables(&[("A_KEY", "first-shared"), ("B_KEY", "shared-second")]);
    assert_eq!(secrets.mask("(first-shared-second)"), "([masked])");
}

#[test]
fn every_kind_of_file_gives_up_its_secret() {
    let files = [
        (".env", format!("API_KEY={S}")),
        (".env.production", format!("A=1\r\nAPI_KEY = {S} # live\r\n")),
        ("backend/.env", format!("export API_KEY=\"{S}\" # local\n")),
        ("deploy/prod.env", format!("NOTE=\"stray\nAPI_KEY='{S}'\n")),
        (".env.local", format!("# OLD_KEY={S}\n")),
        (".env.test", format!("API_KEYS={OTHER},{S}\n")),
        (".envrc", format!("export AUTH_HEADER=\"Bearer {S}\";\n")),
        (".dev.vars", format!("DB=mysql://app:{S}@db/app\n")),
        (".npmrc", format!("//registry.invalid/:_authToken={S}\n")),
        (".yarnrc.yml", format!("npmScopes:\n  acme:\n    npmAuthToken: \"{S}\"\n")),
        (".pypirc", format!("[pypi]\nusername = __token__\npassword = {S}\n")),
        (".netrc", format!("machine example.invalid login me password {S}\n")),
        ("web/.acmerc", format!(r#"{{"token":"{S}"}}"#)),
        (".pgpass", format!("db:5432:*:app:{S}\n")),
        (".git-credentials", format!("https://me:{S}@example.invalid\n")),
        ("config/master.key", format!("{S}\n")),
        ("credentials.json", format!(r#"{{"web":{{"client_secret":"{S}"}}}}"#)),
        (".streamlit/secrets.toml", format!("token = \"\"\"\n{S}\n\"\"\"\n")),
        ("tls/server.pem", private_key(&format!("{OTHER}\n{S}"))),
    ];
    for (path, content) in files {
        assert!(is_secret_file(path), "{path}");
        let secrets = file(path, content);
        assert_eq!(secrets.mask(&format!("it is {S}.")), "it is [masked].", "{path}");
        let found = names(&secrets, S);
        assert!(found.len() == 1 && found[0].ends_with(path) && !found[0].contains(S), "{path}: {found:?}");
    }
    for path in ["src/env.rs", "environment.yml", "lib/secrets.py", ".env/bin/python", "keys.md"] {
        assert!(!is_secret_file(path), "{path}");
    }
}

#[test]
fn a_file_is_read_in_any_encoding() {
    let line = format!("API_KEY={S}\n");
    let latin1 = [b"# cl\xe9 de test\n", line.as_bytes()].concat();
    let old_mac = format!("A=1\rAPI_KEY={S}\rB=2\r").into_bytes();
    let unmarked = utf16(&line)[2..].to_vec();
    for content in [latin1, old_mac, unmarked, format!("\u{feff}{line}").into_bytes(), utf16(&line)] {
        let secrets = file(".env", &content);
        assert_eq!(names(&secrets, &content), ["API_KEY in .env"]);
        let printed = secrets.mask(&String::from_utf8_lossy(&content));
        assert!(printed.contains(MASK) && !printed.replace('\0', "").contains(&S[..8]), "{printed}");
    }
    let secrets = file(".env", b"PASSWORD=cl\xe9-de-test\n");
    assert_eq!(secrets.mask(&String::from_utf8_lossy(b"cl\xe9-de-test")), MASK);
}

#[test]
fn each_line_of_a_value_is_masked() {
    for secrets in [
        file(".env", format!("SIGNING_KEY=\"{S}\n{OTHER}\"\nPORT=300000\n")),
        file(".env", format!("SIGNING_KEY=\"{S}\\n{OTHER}\"\n")),
        variables(&[("SIGNING_KEY", &private_key(&format!("{S}\n{OTHER}")))]),
    ] {
        assert_eq!(secrets.mask(&format!("{OTHER} PORT=300000 {S}")), "[masked] PORT=300000 [masked]");
    }
}

#[test]
fn plain_words_in_comments_and_shared_data_are_no_secrets() {
    assert_eq!(file(".env", "# The key: customer\n").mask("customer"), "customer");
    let secrets = file("data.yaml", format!("key: customer\ntoken: {S}\n"));
    assert_eq!(secrets.mask(&format!("customer {S}")), "customer [masked]");
}

#[test]
fn pipes_devices_folders_and_huge_files_do_not_hold_it_up() {
    let worktree = tempfile::tempdir().unwrap();
    let path = |name: &str| worktree.path().join(name);
    assert!(std::process::Command::new("mkfifo").arg(path(".env")).status().unwrap().success());
    std::os::unix::fs::symlink("/dev/zero", path("zero.env")).unwrap();
    fs::create_dir(path("folder.env")).unwrap();
    fs::write(path("huge.env"), format!("API_KEY={S}\n")).unwrap();
    fs::File::options().write(true).open(path("huge.env")).unwrap().set_len(1 << 36).unwrap();
    let files = [".env", "zero.env", "folder.env", "missing.env", "huge.env"].map(String::from);
    assert_eq!(Secrets::of_environment(worktree.path()).with_files(worktree.path(), &files).mask(S), MASK);
}

#[test]
fn escaped_forms_are_masked_and_found() {
    let value = "p4*s\"s/w0_&r\\d é9Z";
    let secrets = variables(&[("PASSWORD", value)]);
    let json = json!(value).to_string();
    for form in [
        &escape(value),
        json.trim_matches('"'),
        &escape(json.trim_matches('"')),
        r#"p4*s\"s\/w0_\u0026r\\d \u00e99Z"#,
    ] {
        assert_eq!(secrets.mask(&format!("is {form}!")), "is [masked]!", "{form}");
    }
    let secrets = variables(&[("PASSWORD", "p4*s@s/w0r+d9Z"), ("DB", "postgres://app:h4%40x7%2Fq9z1k@db")]);
    assert_eq!(secrets.mask("p4%2As%40s%2Fw0r%2Bd9Z p4*s%40s/w0r%2bd9Z h4@x7/q9z1k"), [MASK; 3].join(" "));
    assert_eq!(names(&secrets, "p4%2As%40s%2Fw0r%2Bd9Z"), ["PASSWORD"]);
}

#[test]
fn shapes_are_masked_with_no_value_known() {
    let shapes = [
        "origin https://me:§@example.invalid/x.git (fetch)",
        "https://§@example.invalid/x.git",
        "redis://:§@cache:6379",
        "GET /v1/items?page=2&api_key=§&sort=name",
        "https://store.invalid/a?sig=§",
        "Server=db;User Id=sa;Password=§;Encrypt=true",
        "AccountName=a;AccountKey=§;",
        "host=db user=app password=§ dbname=app",
        "curl -H 'Authorization: Bearer §'",
        r#"{"authorization":"Basic §"}"#,
        "X-Api-Key: §",
        r#"{\"access_token\": \"§\"}"#,
        "https://hooks.slack.com/services/§",
    ];
    for shape in shapes {
        assert_eq!(Secrets::default().mask(&shape.replace('§', S)), shape.replace('§', MASK));
    }
    for (text, masked) in [
        ("amqp://guest:guest@queue", "amqp://guest:[masked]@queue"),
        ("mysql://app:p@ss@db/app", "mysql://app:[masked]@db/app"),
        ("mysql://app:pa/ss@db/app", "mysql://app:[masked]@db/app"),
        ("jdbc:mysql://db/app?user=a&password=plain", "jdbc:mysql://db/app?user=a&password=[masked]"),
    ] {
        assert_eq!(Secrets::default().mask(text), masked);
    }
    let prefixes =
        ["ghp_", "github_pat_", "glpat-", "sk-ant-api03-", "sk_live_", "xoxb-", "npm_", "hf_", "AIza"];
    let mut tokens = prefixes.map(|prefix| format!("{prefix}{S}")).to_vec();
    tokens.push(format!("AKIA{}", OTHER[..16].to_uppercase()));
    tokens.push(format!("eyJ{OTHER}.eyJ{S}.{OTHER}"));
    for token in tokens {
        assert_eq!(Secrets::default().mask(&format!("use {token}, then")), "use [masked], then");
    }
}

#[test]
fn a_private_key_is_masked_however_it_is_printed() {
    let key = private_key(&format!("{S}\n{OTHER}\nZq9w=="));
    let encrypted = private_key(&format!("Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n{S}\n{OTHER}"));
    let cut = &key[..key.find("Zq9w").unwrap()];
    for text in
        [&key, &json!(key).to_string(), &key.replace('\n', " "), &key.replace('\n', "\n> "), &encrypted, cut]
    {
        let masked = Secrets::default().mask(text);
        assert!(![S, OTHER, "Zq9w"].iter().any(|part| masked.contains(part)), "{masked}");
    }
}

#[test]
fn ids_hashes_and_code_are_left_alone() {
    let hash = crate::text::sha256("contract");
    for text in [
        &format!("Glla-Contract: {hash}\ncommit {}\ncache key: {hash}", &hash[..40]),
        "ssh://git@example.invalid/x.git git@example.invalid:x.git http://localhost:5173/@vite/client",
        "postgres://app:${DB_PASSWORD}@db postgres://{user}:{password}@db https://me:$TOKEN@host",
        "connect(host=host, password=password); let token = decode_base64url_v2_utf8(input);",
        "const secret = process.env.SESSION_SECRET; api_key: settings.openai_api_key",
        "curl -H \"Authorization: Bearer $TOKEN\" '/items?key=name&token=next'",
        "task-0a1b2c3d4e5f6a7b8c9d0e1f sk-learn-is-a-library-for-models npm_config_registry",
        r"app:\[masked\]@db postgres://app:\[masked\]@db tokens: 123456",
        &private_key("..."),
    ] {
        assert_eq!(Secrets::default().mask(text), text);
    }
}

#[test]
fn paths_are_replaced_whole_and_longest_first() {
    let secrets = Secrets::default()
        .replacing_path(Path::new("/root/"), "~")
        .replacing_path(Path::new("/root/app"), ".")
        .replacing_path(Path::new("/"), "~")
        .replacing_path(Path::new(""), "~");
    assert_eq!(
        secrets.mask(
            "/root/app/src/a.rs:1 (/root/app) /root/app-old PATH=/root/bin:/root cc -I/root/x in /root."
        ),
        "./src/a.rs:1 (.) ~/app-old PATH=~/bin:~ cc -I~/x in ~."
    );
    let ordinary =
        "/rootfs /root.txt /var/root src/root/a ../root </root> ${X}/root a / b https://x.invalid/root";
    assert_eq!(secrets.mask(ordinary), ordinary);
}

#[test]
fn gathering_knows_the_home_and_the_worktree_behind_a_link() {
    let folder = tempfile::tempdir().unwrap();
    let real = folder.path().canonicalize().unwrap().join("real");
    let link = folder.path().join("link");
    fs::create_dir(&real).unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    let text = format!("{}/a {}/b {}/c", real.display(), link.display(), env::home_dir().unwrap().display());
    assert_eq!(Secrets::of_environment(&link).mask(&text), "./a ./b ~/c");
}

#[test]
fn every_text_of_a_value_is_masked_but_the_names_of_its_variants() {
    let secrets = variables(&[("API_KEY", S), ("DB_PASSWORD", "auditor")]);
    let masked = secrets.mask_data(&(Role::Auditor, vec![format!("a {S}"), "the auditor".to_owned()], 1));
    assert_eq!(masked, (Role::Auditor, vec!["a [masked]".to_owned(), "the [masked]".to_owned()], 1));
}

#[test]
fn only_what_is_surely_a_secret_is_found() {
    let account = format!(r#"{{"cert_url":"https://x.invalid/oauth2/v1/x509","private_key":"{S}"}}"#);
    assert_eq!(names(&variables(&[("CREDENTIALS", &account)]), "https://x.invalid/oauth2/v1/x509"), [""; 0]);
    assert_eq!(names(&variables(&[("CREDENTIALS", &account)]), S), ["CREDENTIALS"]);
    for (name, value) in [
        ("API_KEY", "changeme"),
        ("API_KEY", "your-api-key-here"),
        ("API_KEY", "sk-xxxxxxxxxxxxxxxxxxxxxxxx"),
        ("API_KEY", "abc123def456ghi789"),
        ("JWT_SECRET", "ThisIsMySuperSecretKey"),
        ("JWT_SECRET", "dev-secret-not-for-production"),
        ("DB_PASSWORD", "Password123!"),
        ("DB_PASSWORD", "postgres"),
        ("DB_DSN", "postgresql://app:app@db1:5432/app2test?sslmode=disable"),
        ("SSH_KEY_PATH", "/home/me/.ssh/id_ed25519"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "keys/app-4f9a2c7e1b3d.json"),
        ("AUTH_CLIENT_ID", OTHER),
        ("NEXT_PUBLIC_API_KEY", OTHER),
    ] {
        assert_eq!(names(&variables(&[(name, value)]), value), [""; 0], "{name}={value}");
    }
    for value in
        ["/k7Zr2Lx9Vb4Nw8Kd3Hs6Tj+q", "9f86d081884c7d659a2feaa0c55ad015", "Xk9!mP2$vL", "qzrtwkplmxnvbhdj"]
    {
        assert_eq!(
            names(&variables(&[("API_KEY", value)]), format!("key = {value}\n")),
            ["API_KEY"],
            "{value}"
        );
    }
    assert_eq!(names(&variables(&[("API_KEY", S)]), format!("ghp_{OTHER}")), [""; 0]);
}

#[test]
fn a_secret_that_was_there_can_be_told_from_a_new_one() {
    let secrets = file(".git-credentials", format!("https://a:{S}@x.invalid\nhttps://b:{OTHER}@y.invalid\n"));
    let before = secrets.find(S.as_bytes());
    let after = secrets.find(&[b"\xff\0", S.as_bytes(), b" ", OTHER.as_bytes(), S.as_bytes()].concat());
    assert_eq!((before.len(), after.len()), (1, 2));
    assert_eq!(after.iter().filter(|found| !before.contains(found)).count(), 1);
}

#[test]
fn any_text_is_masked_once_and_for_all() {
    let pieces = [
        S,
        OTHER,
        "://",
        ":",
        "@",
        "/",
        " ",
        "\n",
        "\\",
        "%",
        "%2",
        "\\u00",
        "é",
        "語",
        "\"",
        "'",
        "=",
        "?",
        "&",
        ";",
        "token",
        "password=",
        "Bearer ",
        "ghp_",
        "eyJ",
        ".",
        "/root",
        "/app",
        MASK,
        "\0",
        "API_KEY=",
        "{",
    ];
    let secrets = variables(&[("API_KEY", S)]).replacing_path(Path::new("/root"), "~");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let text: String = (0..random.usize(..14)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let masked = secrets.mask(&text);
        assert!(!masked.contains(S), "{text:?}");
        assert_eq!(secrets.mask(&masked), masked, "{text:?}");
        values::add_file(&mut Vec::new(), ".env", &text);
    }
}
