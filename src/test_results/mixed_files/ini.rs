//! pytest's section and tox's commands in a `setup.cfg` or a `tox.ini`.

struct Section {
    name: String,
    /// Each with its further lines.
    settings: Vec<String>,
}

pub fn restore(base: &str, new: &str) -> Option<String> {
    let base = sections(base);
    let mut new = sections(new);
    if test_settings(&base) == test_settings(&new) {
        return None;
    }
    new.retain(|section| !is_pytests(&section.name));
    for section in &mut new {
        section.settings.retain(|setting| !is_for_tests(&section.name, setting));
    }
    for (name, setting) in test_settings(&base) {
        match new.iter_mut().find(|section| section.name == name) {
            Some(section) => section.settings.push(setting.to_owned()),
            None => new.push(Section { name: name.to_owned(), settings: vec![setting.to_owned()] }),
        }
    }
    Some(new.iter().map(|section| format!("[{}]\n{}", section.name, section.settings.concat())).collect())
}

fn test_settings(sections: &[Section]) -> Vec<(&str, &str)> {
    let mut found = Vec::new();
    for Section { name, settings } in sections {
        let settings = settings.iter().filter(|setting| is_for_tests(name, setting));
        found.extend(settings.map(|setting| (name.as_str(), setting.as_str())));
    }
    found.sort_unstable();
    found
}

fn is_pytests(section: &str) -> bool {
    matches!(section, "pytest" | "tool:pytest")
}

/// An environment's `deps` are not, since the new code may need new ones.
fn is_for_tests(section: &str, setting: &str) -> bool {
    let keys = ["commands", "ignore_errors", "ignore_outcome", "setenv", "set_env"];
    is_pytests(section) || (section.starts_with("testenv") && keys.iter().any(|key| setting.starts_with(key)))
}

fn sections(text: &str) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    for line in text.lines().map(str::trim_end) {
        if line.is_empty() || line.trim_start().starts_with(['#', ';']) {
            continue;
        }
        if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            sections.push(Section { name: name.to_owned(), settings: Vec::new() });
        } else if let Some(section) = sections.last_mut() {
            match section.settings.last_mut() {
                Some(setting) if line.starts_with([' ', '\t']) => setting.push_str(&format!("{line}\n")),
                _ => section.settings.push(format!("{line}\n")),
            }
        }
    }
    sections
}
