//! The live view, drawn into memory.

use jiff::{SignedDuration, Timestamp};
use ratatui::backend::TestBackend;
use ratatui::crossterm::event::{Event as Input, KeyCode};

use super::*;
use crate::api::{Question, RunState, Survey};
use crate::event::GateStep;
use crate::event::{Activity, AgentState, Role, Usage};

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);
const ONE: &str = "- [ ] goal: One\n";

fn screen(plan: &str, run: Option<Live>) -> Screen {
    let mut screen = Screen::default();
    screen.set_status(Status::new(&Survey::of_text("plan.md", plan.to_owned()), run, &RunState::default()));
    screen
}

fn running() -> Live {
    let agent = |role| AgentState {
        role,
        model: "acme/m1".into(),
        activity: Activity::Idle,
        last_activity: Some(NOW),
    };
    let agents = [Role::Supervisor, Role::Worker, Role::Auditor].map(agent).to_vec();
    Live { works: true, goal: Some("one".into()), agents, ..Live::default() }
}

fn asking(mut screen: Screen, text: &str, options: &[&str]) -> Screen {
    let goal = &mut screen.status.as_mut().unwrap().goals[0];
    let options = options.iter().map(ToString::to_string).collect();
    (goal.state, goal.reason) = (State::Blocked, Some(text.to_owned()));
    goal.question = Some(Question { text: text.to_owned(), options, recommended: Some("2".into()) });
    screen
}

fn hear(screen: &mut Screen, event: Event) {
    screen.hear(&Stamped::now(Some("one".into()), event));
}

fn say(screen: &mut Screen, text: &str) {
    hear(screen, Event::Output { role: Some(Role::Worker), text: text.to_owned() });
}

fn press(screen: &mut Screen, key: KeyCode) -> Option<Action> {
    screen.press(&Input::Key(key.into()))
}

fn drawn(screen: &mut Screen, width: u16, height: u16) -> String {
    let mut terminal = ratatui::Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| screen.draw(frame, NOW)).unwrap();
    terminal.backend().to_string()
}

#[track_caller]
fn assert_shows(screen: &mut Screen, words: &str) {
    let drawn = drawn(screen, 80, 24);
    assert!(drawn.contains(words), "no {words:?} in:\n{drawn}");
}

#[test]
fn a_wait_counts_down_beside_the_tokens_and_cost() {
    let until = Some(NOW + SignedDuration::from_secs(200));
    let usage = Usage { tokens: Some(1200), cached: None, cost: Some(0.5) };
    let run = Live { activity: Activity::Waiting, detail: "the next try".into(), until, usage, ..running() };
    let mut screen = screen(ONE, Some(run));
    for words in ["waiting 3m 20s more for the next try", "1200 tokens, $0.5000", "│ └ worker", "r resume"]
    {
        assert_shows(&mut screen, words);
    }
    let after_the_run = Status { run: None, ..screen.status.clone().unwrap() };
    screen.set_status(after_the_run);
    assert_shows(&mut screen, "1200 tokens, $0.5000");
}

#[test]
fn the_gate_shows_the_latest_round() {
    let mut screen = screen(ONE, Some(running()));
    let gate = |step, passed| Event::Gate { step, passed, detail: String::new() };
    hear(&mut screen, gate(GateStep::new("checks"), false));
    assert_shows(
        &mut screen,
        "✓ idle ✓ promise ✓ clean ✓ protected ✗ checks · supervisor · auditor · sign-off",
    );
    hear(&mut screen, gate(GateStep::new("checks"), true));
    screen.status.as_mut().unwrap().run.as_mut().unwrap().gate = Some(GateStep::new("auditor"));
    assert_shows(&mut screen, "✓ checks – supervisor ● auditor · sign-off");
    assert!(drawn(&mut screen, 40, 24).contains("✓ ✓ ✓ ✓ ✓ – ● auditor ·"));
}

#[test]
fn a_loop_has_a_sparkline() {
    let mut screen = screen("- [ ] loop: One\n  - measure: `wc -l < a`\n  - direction: min\n", None);
    for (iteration, value) in (0..).zip([Some(8.0), Some(5.0), None, Some(1.0)]) {
        hear(&mut screen, Event::Reading { iteration, value, spread: None, kept: true });
    }
    assert_shows(&mut screen, "█▅·▁");
}

#[test]
fn output_is_joined_and_stays_put_while_it_is_scrolled_back() {
    let mut screen = screen(ONE, None);
    for number in 0..100 {
        say(&mut screen, "li");
        say(&mut screen, &format!("ne {number}.\n"));
    }
    assert_shows(&mut screen, "│ line 99.");
    press(&mut screen, KeyCode::PageUp);
    assert_shows(&mut screen, "line 80.");
    say(&mut screen, &"more\n".repeat(50));
    assert_shows(&mut screen, "line 80.");
    say(&mut screen, &"more\n".repeat(5000));
    press(&mut screen, KeyCode::Esc);
    say(&mut screen, "the end");
    assert_shows(&mut screen, "the end");
}

#[test]
fn an_answer_is_the_recommended_option_a_chosen_one_or_the_persons_words() {
    for (keys, answer) in [
        (&[][..], "JSON"),
        (&[KeyCode::Up], "CSV"),
        (&[KeyCode::Char('1')], "CSV"),
        (&[KeyCode::Char('q'), KeyCode::Char('é'), KeyCode::Backspace, KeyCode::Char('7')], "q7"),
    ] {
        let mut screen = asking(screen(ONE, None), "Which format?", &["CSV", "JSON"]);
        for key in [KeyCode::Char('d')].iter().chain(keys) {
            assert_eq!(press(&mut screen, *key), None);
        }
        let order = Order::Decide { id: "one".into(), answer: answer.into() };
        assert_eq!(press(&mut screen, KeyCode::Enter), Some(Action::Order(order)));
    }
}

#[test]
fn only_the_y_key_confirms() {
    let mut screen = screen(ONE, None);
    screen.propose("+ goal: One".into(), "digest".into());
    assert_eq!(screen.press(&Input::Paste("y".into())), None);
    assert_eq!(press(&mut screen, KeyCode::Enter), None);
    assert_shows(&mut screen, "+ goal: One");
    let order = Order::Confirm { digest: "digest".into() };
    assert_eq!(press(&mut screen, KeyCode::Char('y')), Some(Action::Order(order)));
}

#[test]
fn the_selection_stays_in_sight_in_a_long_plan() {
    let plan: String = (1..=10_000).map(|number| format!("- [ ] goal: Goal {number}\n")).collect();
    let mut screen = screen(&plan, Some(Live { goal: Some("goal-5000".into()), ..running() }));
    assert_shows(&mut screen, "›  5000 draft      Goal 5000");
    press(&mut screen, KeyCode::End);
    assert_shows(&mut screen, "› 10000");
}

#[test]
fn wrapping_loses_no_letter_and_overflows_no_row() {
    let words = "  日本語のテキスト e\u{301}e\u{301} a-long-unbroken-word 👨‍👩‍👧 end";
    for width in 4..50 {
        let rows = cells::wrap(words, cells::PLAIN, width);
        assert!(rows.iter().all(|row| row.width() <= width), "{rows:?}");
        assert_eq!(
            rows.iter().map(ToString::to_string).collect::<String>().replace(' ', ""),
            words.replace(' ', "")
        );
        assert!(ratatui::text::Span::raw(cells::fit(words, width)).width() <= width);
    }
}

#[test]
fn any_size_and_any_keys_draw_with_no_control_code() {
    let noise = "\x1b[31m赤い\x1b]0;title\x07\u{9b}\r\ttext ".repeat(9);
    let plan = format!("# {noise}\n- [ ] loop: {noise}\n  - id: one\n  - measure: none\n");
    let mut screen =
        asking(screen(&plan, Some(Live { detail: noise.clone(), ..running() })), &noise, &[&noise]);
    say(&mut screen, &noise);
    hear(&mut screen, Event::Tool { role: Role::Worker, line: noise.clone() });
    hear(&mut screen, Event::Reading { iteration: 0, value: Some(1.0), spread: None, kept: true });
    let keys = [KeyCode::Esc, KeyCode::Enter, KeyCode::Up, KeyCode::Down, KeyCode::PageUp, KeyCode::End];
    let keys = [keys.to_vec(), "dg?1".chars().map(KeyCode::Char).collect()].concat();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..400 {
        press(&mut screen, *random.choice(&keys).unwrap());
        screen.report(Ok(noise.clone()));
        let widest = *random.choice(&[4, 80, 200]).unwrap();
        let tallest = *random.choice(&[6, 30]).unwrap();
        let drawn = drawn(&mut screen, random.u16(1..widest), random.u16(0..tallest));
        assert!(!drawn.replace('\n', "").contains(char::is_control) && !drawn.contains("[31m"), "{drawn}");
    }
}
