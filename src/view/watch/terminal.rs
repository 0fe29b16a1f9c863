//! Taking the terminal over, and giving it back however the program ends.

use std::io::{self, Stdout};
use std::mem::ManuallyDrop;
use std::{env, panic, process};

use jiff::Timestamp;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use ratatui::style::Color;

use super::Screen;
use crate::error::{Context, Result};

/// The exit code that Rust gives a panic.
const PANICKED: i32 = 101;

pub struct Terminal {
    /// Its own drop would panic on a terminal that has hung up.
    inner: ManuallyDrop<ratatui::Terminal<CrosstermBackend<Stdout>>>,
    has_colour: bool,
}

impl Terminal {
    pub fn take() -> Result<Self> {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            // No other thread may draw between the restoring and the exit.
            let _stdout = io::stdout().lock();
            restore();
            report(panic);
            process::exit(PANICKED);
        }));
        let has_colour = env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Ok(Self { inner: ManuallyDrop::new(enter()?), has_colour })
    }

    pub fn draw(&mut self, screen: &mut Screen) -> Result<()> {
        let drawn = self.inner.draw(|frame| {
            screen.draw(frame, Timestamp::now());
            // crossterm honours NO_COLOR by resetting every attribute at each change of colour.
            if !self.has_colour {
                frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
            }
        });
        drawn.map(drop).cannot("draw on the terminal")
    }

    /// Does what Ctrl-Z does elsewhere, and returns after `fg`.
    pub fn suspend(&mut self) -> Result<()> {
        restore();
        crate::process::suspend_self();
        self.inner = ManuallyDrop::new(enter()?);
        Ok(())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

fn enter() -> Result<ratatui::Terminal<CrosstermBackend<Stdout>>> {
    terminal::enable_raw_mode()
        .and_then(|()| execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste))
        .and_then(|()| ratatui::Terminal::new(CrosstermBackend::new(io::stdout())))
        .inspect_err(|_| restore())
        .cannot("take over the terminal")
}

fn restore() {
    // A terminal that has gone needs nothing.
    execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show).ok();
    terminal::disable_raw_mode().ok();
}
