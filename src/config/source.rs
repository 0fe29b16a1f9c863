//! Where the settings files are, and their text.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, Xdg};

use crate::error::{Context, Error, Result};
use crate::file;

/// The project's settings, from the repository's root.
pub const PROJECT_FILE: &str = ".glla/config.yaml";

/// The text of one settings file.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Source {
    /// Its path, for messages.
    pub name: String,
    pub text: String,
}

/// `$XDG_CONFIG_HOME/glla/config.yaml`, by default under `~/.config`.
pub fn user_file() -> Result<PathBuf> {
    Ok(folders()?.config_dir().join("glla/config.yaml"))
}

/// `$XDG_CACHE_HOME/glla`, by default under `~/.cache`.
pub fn cache_dir() -> Result<PathBuf> {
    Ok(folders()?.cache_dir().join("glla"))
}

/// `$XDG_DATA_HOME/glla`, by default under `~/.local/share`.
pub fn data_dir() -> Result<PathBuf> {
    Ok(folders()?.data_dir().join("glla"))
}

/// Replaces a settings file with `change` of it, atomically, keeping its mode and a link to it. False if it is the same.
pub fn rewrite(path: &Path, change: impl Fn(&str) -> Result<String>) -> Result<bool> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let changed = || -> Result<Option<String>> {
        let before = Source::read(&path)?.unwrap_or_default().text;
        Ok(Some(change(&before)?).filter(|after| *after != before))
    };
    // A change that is refused must not leave a folder behind.
    if changed()?.is_none() {
        return Ok(false);
    }
    let (folder, action) = (path.parent().unwrap_or(&path), format!("save {}", path.display()));
    let lock = fs::create_dir_all(folder).and_then(|()| File::open(folder)).cannot(&action)?;
    // Where folders cannot be locked, saving is still better than refusing to.
    lock.lock().ok();
    let Some(text) = changed()? else { return Ok(false) };
    file::replace(&path, text).cannot(&action)?;
    Ok(true)
}

impl Source {
    /// `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let name = path.display().to_string();
        tracing::debug!(name, exists = path.exists(), "reading settings");
        let mut bytes = Vec::new();
        match File::open(path).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            outcome => outcome.cannot(format_args!("read {name}"))?,
        };
        Self::from_bytes(&name, bytes).map(Some)
    }

    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> Result<Self> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::usage(format!("{name} is larger than the limit of 1 MiB")).hint("shorten it"));
        }
        let text = String::from_utf8(bytes)
            .map_err(|_| Error::usage(format!("{name} is not UTF-8")).hint("save it as UTF-8"))?;
        Ok(Self { name: name.to_owned(), text })
    }
}

const MAX_BYTES: usize = 1 << 20;

fn folders() -> Result<Xdg> {
    Xdg::new().cannot("find your home folder").map_err(|error| error.hint("set HOME"))
}
