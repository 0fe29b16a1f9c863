//! A `.pi-glla/` folder: the live goal, the queue, the loop and the archive.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::found::{check_count, check_size};
use super::json::{self, string};
use super::{Import, glla_settings, loop_goal, objective};
use crate::error::Result;
use crate::plan::syntax::{heading, label};
use crate::plan::{NewGoal, Task};
use crate::text::one_line;

pub fn read(files: &[(String, String)]) -> Result<Import> {
    let files: BTreeMap<&str, &str> = files.iter().map(|(path, text)| (&path[..], &text[..])).collect();
    let within = |folder: &'static str, ending: &'static str| {
        files.iter().filter_map(move |(path, text)| {
            Some((path.strip_prefix(folder)?.strip_suffix(ending)?, *path, *text))
        })
    };
    let mut import = Import::default();
    let mut state = state(files.get("active.jsonl").unwrap_or(&""), &mut import);

    let mut open: Vec<Value> =
        state.get("goal").filter(|goal| goal.is_object()).into_iter().cloned().collect();
    // The files are renderings of the ledger, and count only where it says nothing.
    if !state.contains_key("goal") {
        open.extend(within("goals/", ".md").map(|(id, _, text)| rendered(id, text)));
    }
    let mut queue =
        state.get_mut("list").and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
    check_count("the folder", queue.len())?;
    for (_, path, text) in within("goals/", ".queue.json") {
        check_size(path, text.len())?;
        match json::parse(path, text) {
            Ok(item) => queue.push(item),
            Err(error) => import.skip(0, error.message),
        }
    }
    let order = |item: &Value| item["queueOrder"].as_f64().unwrap_or(f64::MAX);
    queue.sort_by(|one, other| {
        order(one)
            .total_cmp(&order(other))
            .then_with(|| string(&one["addedAt"]).cmp(&string(&other["addedAt"])))
    });
    open.append(&mut queue);

    let archive: Vec<Value> = within("archive/", ".md").map(|(id, _, text)| rendered(id, text)).collect();
    let records: Vec<&Value> = archive.iter().chain(&open).collect();
    let titles: HashMap<String, String> =
        records.iter().map(|record| (string(&record["id"]), string(&record["objective"]))).collect();
    let parents: HashSet<String> = records.iter().map(|record| string(&record["parentId"])).collect();
    let mut seen = HashSet::new();
    for (at, record) in records.into_iter().enumerate() {
        let (id, status) = (string(&record["id"]), string(&record["status"]));
        let shown = one_line(&string(&record["objective"]), 60);
        if !id.is_empty() && !seen.insert(id.clone()) {
            continue;
        }
        if status == "aborted" || (at < archive.len() && status != "complete") {
            import.skip(0, format!("`{shown}`, which was aborted"));
        } else if !id.is_empty() && parents.contains(&id) {
            import.skip(0, format!("`{shown}`, which only groups its subtasks"));
        } else {
            let mut goal = goal(record);
            let parent = record["parentId"].as_str().and_then(|parent| titles.get(parent));
            goal.context.extend(parent.map(|title| format!("Part of: {title}")));
            import.push(goal, status == "complete", 0);
        }
    }
    if let Some(record) = state.get("loop").filter(|record| record.is_object()) {
        add_loop(record, &mut import);
    }
    if let Some(text) = files.get("settings.json").filter(|text| !text.trim().is_empty()) {
        check_size("settings.json", text.len())?;
        glla_settings::read(&json::parse("settings.json", text)?, &mut import);
    }
    Ok(import)
}

/// The ledger's `state` lines, merged in order. It is never rotated, so it has no size limit.
fn state(ledger: &str, import: &mut Import) -> Map<String, Value> {
    let mut state = Map::new();
    for (line, number) in ledger.lines().zip(1..).filter(|(line, _)| line.contains("\"state\"")) {
        match json::parse(&format!("line {number} of active.jsonl"), line) {
            Ok(mut event) if event["type"] == "state" => {
                state.append(event["value"].as_object_mut().unwrap_or(&mut Map::new()));
            }
            Ok(_) => {}
            Err(error) => import.skip(0, error.message),
        }
    }
    state
}

/// A goal's Markdown file as the record that it was rendered from.
fn rendered(id: &str, text: &str) -> Value {
    const SECTIONS: [&str; 5] =
        ["Objective", "Completion summary", "Verification contract", "Tasks", "Audit history"];
    let mut sections: HashMap<&str, String> = HashMap::new();
    let mut current = "";
    for line in text.lines() {
        match heading(line) {
            Some((2, name)) if SECTIONS.contains(&name) => current = name,
            _ => sections.entry(current).or_default().extend([line, "\n"]),
        }
    }
    let section = |name: &str| sections.get(name).map_or("", |text| text.trim());
    let status = section("").lines().filter_map(label).find(|label| label.name == "status");
    json!({
        "id": id,
        "status": status.map(|label| label.value),
        "objective": section("Objective").trim_start_matches("> "),
        "verificationContract": section("Verification contract"),
    })
}

fn goal(record: &Value) -> NewGoal {
    let mut goal = objective::lenient(&string(&record["objective"]));
    let (criteria, commands) = (std::mem::take(&mut goal.done_when), std::mem::take(&mut goal.verify));
    objective::add_clause(&mut goal, &string(&record["verificationContract"]));
    if goal.done_when.is_empty() && goal.verify.is_empty() {
        goal.done_when = criteria;
        goal.verify = commands;
    }
    add_tasks(&mut goal.tasks, &record["taskList"]["tasks"]);
    goal
}

fn add_tasks(tasks: &mut Vec<Task>, records: &Value) {
    for record in records.as_array().into_iter().flatten() {
        let text = string(&record["title"]);
        tasks.extend((!text.is_empty()).then(|| Task { text, done: record["status"] == "complete" }));
        add_tasks(tasks, &record["subtasks"]);
    }
}

fn add_loop(record: &Value, import: &mut Import) {
    const KEYS: [(&str, &str); 6] = [
        ("measureCmd", "measure"),
        ("direction", "direction"),
        ("plateauWindow", "window"),
        ("maxIterations", "max"),
        ("timeLimitHours", "time"),
        ("tokenBudget", "tokens"),
    ];
    let target = string(&record["target"]);
    let has_measure = !matches!(&string(&record["measureCmd"])[..], "" | "none");
    // The leading space keeps a target that holds `=` from being read as a key.
    let mut words = vec![format!(" {target}")];
    for (theirs, ours) in KEYS.into_iter().filter(|(_, ours)| has_measure || *ours != "direction") {
        words.extend(
            Some(string(&record[theirs]))
                .filter(|value| !value.is_empty())
                .map(|value| format!("{ours}={value}")),
        );
    }
    words.extend(record["branchName"].is_string().then(|| "branch=1".to_owned()));
    let shown = one_line(&target, 60);
    match loop_goal(&words) {
        // A loop that a restart holds is inactive too, but has not ended.
        Ok(_) if record["active"] != true && !string(&record["stopReason"]).starts_with("held") => {
            import.skip(0, format!("the loop `{shown}`, which has stopped"));
        }
        Ok(goal) => import.push(goal, false, 0),
        Err(error) => import.skip(0, format!("the loop `{shown}`: {error}")),
    }
}
