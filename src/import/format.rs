//! Tells a source's format by its name and its text, and hands it to the reader for that.

use std::path::Path;

use super::limits::check_limits;
use super::status::is_among;
use super::{Import, json, markdown, markup, org, structured, todo_txt};
use crate::error::{Error, Result};
use crate::yaml;

const READABLE: &str = "md markdown txt org adoc asciidoc rst json jsonl ndjson yaml yml";
/// Read line by line, each of these would give nonsense.
const UNREADABLE: &str = "csv tsv toml ini xml html htm opml ics pdf rtf doc docx odt xls xlsx ods ipynb db sqlite zip \
    py js ts rs go sh";
const OPENINGS: [(&str, &str); 4] =
    [("<?xml", "xml"), ("<!doctype", "html"), ("<html", "html"), ("%pdf", "pdf")];

pub fn read(name: &str, text: &str) -> Result<Import> {
    check_readable(name)?;
    let start = text.trim_start().chars().take(10).collect::<String>().to_lowercase();
    if let Some((_, format)) = OPENINGS.iter().find(|(opening, _)| start.starts_with(opening)) {
        return Err(unreadable(name, format));
    }
    let (ending, unfenced) = (ending(name), json::unfenced(text));
    if is_among(&ending, "json jsonl ndjson") || json::is_json(&unfenced) {
        return structured::read(name, &json::tree(name, &unfenced)?);
    }
    if is_among(&ending, "yaml yml") {
        let root = yaml::tree(text).map_err(|fault| {
            Error::usage(format!("cannot read {name} as YAML: {fault}"))
                .hint("mend it there, and import again")
        })?;
        return structured::read(name, &root);
    }
    check_limits(name, text)?;
    let text = markdown::plain(text);
    // What is piped in has no name to go by.
    if ending.is_empty()
        && let Ok(root) = yaml::tree(&text)
        && let Some(import) = structured::read_if_work(name, &root)?
    {
        return Ok(import);
    }
    if is_among(&ending, "adoc asciidoc") {
        markdown::read_file(name, &markup::from_asciidoc(&text))
    } else if ending == "rst" {
        markdown::read_file(name, &markup::from_restructured_text(&text))
    } else if let Some(import) = org::read(&text, ending == "org") {
        Ok(import)
    } else if ending == "org" {
        markdown::read_file(name, &org::as_markdown(&text))
    } else if todo_txt::is_todo_txt(&name.to_lowercase(), &text) {
        Ok(todo_txt::read(&text))
    } else {
        markdown::read_file(name, &text)
    }
}

/// Refuses a file whose name says that it is in a format with no reader.
pub fn check_readable(name: &str) -> Result<()> {
    let ending = ending(name);
    if is_among(&ending, UNREADABLE) { Err(unreadable(name, &ending)) } else { Ok(()) }
}

/// Whether a word is surely meant as a file to import.
pub fn is_file_name(text: &str) -> bool {
    !text.contains(char::is_whitespace) && is_among(&ending(text), READABLE)
}

fn unreadable(name: &str, format: &str) -> Error {
    Error::usage(format!("cannot import {name}: glla does not read .{format} files"))
        .hint("it reads Markdown, AsciiDoc, reStructuredText, plain text, org-mode, todo.txt, JSON, JSON Lines and YAML")
}

fn ending(name: &str) -> String {
    Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
