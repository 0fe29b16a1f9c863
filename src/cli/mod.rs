//! The command line: one file per command, each with arguments in, a call, and output out.

mod adding;
mod agents;
mod audits;
mod background;
mod bug;
mod clean;
mod completions;
mod config;
mod context;
mod control;
mod demo;
mod doctor;
mod draft;
mod drop;
mod goal;
mod goals;
mod help;
mod init;
mod land;
mod list;
mod log;
mod loops;
pub mod measure;
mod output;
mod pi;
mod pr;
mod prompt;
#[cfg(test)]
mod reference;
mod report;
mod review;
mod run;
mod show;
mod stats;
mod status;
mod verbs;
mod verify;
mod version;
mod watch;
mod worktree;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use self::context::Context;
use crate::error::Result;

/// Works through a Markdown plan with coding agents, and ticks a goal only on proof.
#[derive(Debug, Parser)]
#[command(name = "glla", version, max_term_width = 110, help_template = help::template())]
#[command(after_help = "Examples:
  glla demo
  glla init
  glla goals ready --detach
  glla watch
  glla verify")]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    global: Global,
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Options of every command")]
struct Global {
    /// The plan to use [default: the last confirmed one, or plan.md at the root]
    #[arg(long, global = true, value_name = "PATH")]
    plan: Option<PathBuf>,
    /// Aim the command at this run, which has a worktree of its own
    #[arg(long, global = true, value_name = "NAME")]
    run: Option<String>,
    /// Start the work in a worktree of its own, on the branch glla/NAME
    #[arg(long, global = true, value_name = "NAME", require_equals = true, conflicts_with = "in_place")]
    worktree: Option<Option<String>>,
    /// Start the work in this checkout, whatever the `worktree` setting says
    #[arg(long, global = true)]
    in_place: bool,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Ask no question
    #[arg(long, short, global = true)]
    yes: bool,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Write plan.md from the template, with checks that suit the project
    #[command(after_help = "Examples:\n  glla init\n  glla init --plan docs/export.md")]
    Init,
    /// Check, confirm and review the plan's goals
    #[command(
        subcommand,
        after_help = "Examples:
  glla goals draft export the report as CSV
  glla goals check
  glla goals ready"
    )]
    Goals(goals::Command),
    /// Start one goal, or act on one
    Goal(goal::Args),
    /// Show the queue, add to it, or import another tool's plan
    List(list::Args),
    /// Improve something in small steps, and keep only the gains
    Loop(loops::Args),
    /// Look for follow-up work in a closed goal
    Review(review::Args),
    /// Work the confirmed goals until none can be worked
    Run(run::Args),
    /// Show the goals, what is happening, and what to type next
    #[command(after_help = "Examples:\n  glla status\n  glla status --json")]
    Status,
    /// Follow the run live, with keys to pause, guide, confirm and decide
    #[command(after_help = "Examples:\n  glla watch\n  glla watch --json --follow")]
    Watch(watch::Args),
    /// Freeze the run after the running turn, across restarts
    #[command(after_help = "Examples:\n  glla pause")]
    Pause,
    /// Go on after a pause, a wait or a block
    Resume(control::ResumeArgs),
    /// End the coordinator, keeping the work
    #[command(after_help = "Examples:\n  glla stop")]
    Stop,
    /// Roll back and cancel the live goal
    #[command(after_help = "Examples:\n  glla cancel")]
    Cancel,
    /// Cancel every open goal and clear the live state, keeping history
    #[command(after_help = "Examples:\n  glla wipe --yes")]
    Wipe,
    /// Merge a run into your branch if the checks pass on the merge, and remove its worktree
    Land(land::Args),
    /// Push a run's branch, and open or update its pull request
    Pr(pr::Args),
    /// Remove a run and its worktree, keeping its work under a ref
    Drop(drop::Args),
    /// Show the review checkouts and the saved work, and free them
    Clean(clean::Args),
    /// List what has happened, oldest first
    Log(log::Args),
    /// Show a goal's evidence and diff
    Show(show::Args),
    /// List the reviewers' verdicts
    Audits(audits::Args),
    /// Show the rounds, time, tokens and cost of each goal
    #[command(after_help = "Examples:\n  glla stats\n  glla stats --json")]
    Stats,
    /// Prove the plan's ticks from git history
    Verify(verify::Args),
    /// Make one self-contained HTML page of the progress, evidence and diffs, or a summary in Markdown
    Report(report::Args),
    /// Watch glla refuse three false claims in a scratch repository; needs no model
    Demo(demo::Args),
    /// Install or remove the extension for pi
    #[command(subcommand, after_help = "Examples:\n  glla pi install\n  glla pi uninstall")]
    Pi(pi::Command),
    /// Give the agent that you already use the gate as tools, over MCP on stdio
    #[command(after_help = "Examples:\n  glla mcp\n  glla mcp --plan docs/export.md")]
    Mcp,
    /// Check and complete plans in your editor, as a language server on stdio
    #[command(after_help = "Examples:\n  glla lsp")]
    Lsp {
        /// Some editors pass this; there is no other transport
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Show each agent's model, state and last activity, or a transcript
    Agents(agents::Args),
    /// Show every setting with its value and source, or change one
    Config(config::Args),
    /// Write a failure report, with secrets masked, into the state folder
    Bug(bug::Args),
    /// One step of a draft, for the pi extension
    #[command(subcommand, hide = true)]
    DraftStep(draft::Step),
    /// Check git, the agents, the plan and the settings, and say how to mend each fault
    #[command(after_help = "Examples:\n  glla doctor\n  glla doctor --json")]
    Doctor,
    /// Print a shell's completion script
    #[command(after_help = "Examples:
  glla completions bash > ~/.local/share/bash-completion/completions/glla
  glla completions zsh > ~/.zfunc/_glla
  glla completions fish > ~/.config/fish/completions/glla.fish")]
    Completions {
        /// For zsh, put the file in a folder of `fpath`
        shell: completions::Shell,
    },
    /// Print the version
    #[command(after_help = "Examples:\n  glla version\n  glla version --json")]
    Version,
}

pub fn main() -> ExitCode {
    let Cli { command, global } = verbs::parse(std::env::args_os()).unwrap_or_else(|error| error.exit());
    match execute(global, command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::error(&error);
            ExitCode::from(error.kind.exit_code())
        }
    }
}

fn execute(mut global: Global, command: Option<Command>) -> Result<()> {
    let command = command.unwrap_or(Command::Status);
    worktree::settle_flags(&mut global, &command)?;
    let context = Context::new(global);
    worktree::check_in_place(&context)?;
    // These are about the checkout itself, also while a run holds its plan.
    if matches!(
        command,
        Command::Init
            | Command::Config(_)
            | Command::Verify(_)
            | Command::Doctor
            | Command::Goals(goals::Command::Close)
    ) {
        context.stay_in_checkout();
    }
    if matches!(command, Command::Land(_) | Command::Drop(_) | Command::Clean(_)) {
        return dispatch(&context, command);
    }
    dispatch(&context, command).map_err(|error| worktree::with_flag(&context, error))
}

fn dispatch(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::Init => init::run(context),
        Command::Goals(command) => goals::run(context, command),
        Command::Goal(args) => goal::run(context, args),
        Command::List(args) => list::run(context, args),
        Command::Loop(args) => loops::run(context, args),
        Command::Review(args) => review::run(context, &args),
        Command::Run(args) => run::run(context, &args),
        Command::Status => status::run(context),
        Command::Watch(args) => watch::run(context, &args),
        Command::Pause => control::pause(context),
        Command::Resume(args) => control::resume(context, &args),
        Command::Stop => control::stop(context),
        Command::Cancel => goal::cancel::live(context),
        Command::Wipe => goal::cancel::wipe(context),
        Command::Land(args) => land::run(context, &args),
        Command::Pr(args) => pr::run(context, &args),
        Command::Drop(args) => drop::run(context, &args),
        Command::Clean(args) => clean::run(context, &args),
        Command::Log(args) => log::run(context, &args),
        Command::Show(args) => show::run(context, &args),
        Command::Audits(args) => audits::run(context, &args),
        Command::Stats => stats::run(context),
        Command::Verify(args) => verify::run(context, &args),
        Command::Report(args) => report::run(context, &args),
        Command::Demo(args) => demo::run(context, &args),
        Command::Pi(command) => pi::run(context, command),
        Command::Mcp => crate::mcp::serve(context.plan.as_deref()),
        Command::Lsp { .. } => crate::lsp::serve(),
        Command::Agents(args) => agents::run(context, &args),
        Command::Config(args) => config::run(context, &args),
        Command::Bug(args) => bug::run(context, &args),
        Command::DraftStep(step) => draft::step(context, step),
        Command::Doctor => doctor::run(context),
        Command::Completions { shell } => completions::run(shell),
        Command::Version => version::run(context),
    }
}
