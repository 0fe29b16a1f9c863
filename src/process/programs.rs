//! Knows, by their arguments, the programs that tools leave running on purpose.

use std::path::Path;

/// What git starts by itself, the signing helpers included.
pub fn is_git_housekeeping(arguments: &[String]) -> bool {
    const CHORES: [&str; 4] = ["gc", "maintenance", "fsmonitor--daemon", "credential-cache--daemon"];
    const SIGNING: [&str; 4] = ["gpg-agent", "keyboxd", "scdaemon", "dirmngr"];
    let mut words = arguments.iter().map(String::as_str);
    let program = file_name(words.next().unwrap_or_default());
    if program != "git" {
        return SIGNING.contains(&program)
            || program.strip_prefix("git-").is_some_and(|name| CHORES.contains(&name));
    }
    while let Some(word) = words.next() {
        match word {
            "-c" | "-C" | "--git-dir" | "--work-tree" => _ = words.next(),
            _ if word.starts_with('-') => {}
            _ => return CHORES.contains(&word),
        }
    }
    false
}

/// What a build leaves behind to make the next one quicker. The build's own client is not one.
pub fn is_compiler_server(arguments: &[String]) -> bool {
    const JAVA_CLASSES: [&str; 6] = [
        "org.gradle.launcher.daemon.bootstrap.GradleDaemon",
        "org.jetbrains.kotlin.daemon.KotlinCompileDaemon",
        "org.mvndaemon.mvnd.common.MavenDaemon",
        "com.facebook.nailgun.NGServer",
        "bloop.BloopServer",
        "bloop.Server",
    ];
    let Some((program, rest)) = arguments.split_first() else { return false };
    let has = |word: &str| rest.iter().any(|other| other.eq_ignore_ascii_case(word));
    let runs = |file: &str| rest.iter().any(|path| file_name(path) == file);
    match file_name(program) {
        "VBCSCompiler" => true,
        "MSBuild" => has("/nodeReuse:true"),
        "dotnet" => {
            runs("VBCSCompiler.dll")
                || (runs("MSBuild.dll") && has("/nodeReuse:true"))
                || (runs("rzc.dll") && has("server"))
        }
        "java" => JAVA_CLASSES.into_iter().any(has),
        // Its clients name the compiler that they wrap.
        "sccache" => rest.is_empty(),
        "node" => rest.iter().any(|path| path.contains("/nx/") && path.ends_with("/daemon/server/start.js")),
        "turbo" => rest.last().is_some_and(|word| word == "daemon"),
        "watchman" => has("--foreground"),
        // Bazel's server renames itself after its workspace.
        _ => program.starts_with("bazel("),
    }
}

fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split_whitespace().map(String::from).collect()
    }

    #[test]
    fn housekeeping_is_known_by_program_and_subcommand() {
        for line in [
            "/usr/lib/git-core/git maintenance run --auto --detach",
            "git -c gc.auto=1 -C repo --no-pager gc",
            "git-credential-cache--daemon socket",
            "gpg-agent --daemon",
        ] {
            assert!(is_git_housekeeping(&words(line)), "{line}");
        }
        for line in ["git -C gc commit -m gc", "python gc", "git", ""] {
            assert!(!is_git_housekeeping(&words(line)), "{line}");
        }
    }

    #[test]
    fn a_compiler_server_is_told_from_a_build_that_still_runs() {
        for line in [
            "/usr/lib/dotnet/dotnet exec /usr/lib/dotnet/sdk/8.0.100/Roslyn/bincore/VBCSCompiler.dll -pipename:x",
            "dotnet /sdk/MSBuild.dll /nologo /nodemode:1 /nodeReuse:true /low:false",
            "/jdk/bin/java -Xmx512m -cp a.jar org.gradle.launcher.daemon.bootstrap.GradleDaemon 8.5",
            "java -cp a.jar org.jetbrains.kotlin.daemon.KotlinCompileDaemon --daemon-runFilesPath x",
            "/home/a/.cargo/bin/sccache",
            "bazel(shop) --add-opens=java.base/java.lang=ALL-UNNAMED",
        ] {
            assert!(is_compiler_server(&words(line)), "{line}");
        }
        for line in [
            "dotnet build",
            "dotnet /sdk/MSBuild.dll app.csproj",
            "java -cp a.jar org.gradle.wrapper.GradleWrapperMain test",
            "sccache rustc main.rs",
            "grep VBCSCompiler.dll log",
            "bazel test //...",
            "",
        ] {
            assert!(!is_compiler_server(&words(line)), "{line}");
        }
    }
}
