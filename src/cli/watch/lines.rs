//! `watch` for a pipe: JSON or progress, a line at a time.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::thread;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use serde::Serialize;

use super::feed::{Feed, Update};
use crate::api::Status;
use crate::cli::{Context, output};
use crate::error::Result;
use crate::event::SCHEMA;
use crate::view::progress;

#[derive(Serialize)]
struct Line<'a> {
    schema: u32,
    #[serde(flatten)]
    news: News<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum News<'a> {
    Status { status: &'a Status },
    Unreadable { message: String },
}

pub fn run(context: &Context, follows: bool) -> Result<()> {
    let feed = Feed::open(context.plan.clone(), follows)?;
    end_with_the_reader(&feed, follows);
    for (number, update) in feed.enumerate() {
        if !context.json {
            print_words(&update, number == 0);
        } else if !print_json(&update) {
            break;
        }
    }
    Ok(())
}

fn print_json(update: &Update) -> bool {
    let news = match update {
        Update::Event(stamped) => return output::json(stamped),
        Update::Status(status) => News::Status { status },
        Update::Unreadable(error) => News::Unreadable { message: error.to_string() },
    };
    output::json(&Line { schema: SCHEMA, news })
}

fn print_words(update: &Update, is_first: bool) {
    match update {
        Update::Event(stamped) => progress::describe(stamped).iter().for_each(|lines| output::result(lines)),
        Update::Status(status) if is_first => output::result(&status.text()),
        Update::Status(_) => {}
        Update::Unreadable(error) => output::error(error),
    }
}

/// A watcher with nothing to say would otherwise outlive the program that started it.
fn end_with_the_reader(feed: &Feed, follows: bool) {
    if follows && is_pipe(io::stdin()) {
        let end = feed.ender();
        thread::spawn(move || {
            io::copy(&mut io::stdin(), &mut io::sink()).ok();
            end();
        });
    }
    if is_pipe(io::stdout()) {
        let end = feed.ender();
        thread::spawn(move || {
            let stdout = io::stdout();
            let mut hang_up = [PollFd::new(&stdout, PollFlags::HUP)];
            if retry_on_intr(|| poll(&mut hang_up, None)).is_ok() {
                end();
            }
        });
    }
}

/// Node's pipes are sockets.
fn is_pipe(stream: impl AsFd) -> bool {
    let found = stream.as_fd().try_clone_to_owned().and_then(|stream| File::from(stream).metadata());
    found.is_ok_and(|found| found.file_type().is_fifo() || found.file_type().is_socket())
}
