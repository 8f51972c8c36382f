use std::collections::BTreeMap;

use proptest::prelude::*;

use super::graph::EdgeList;
use super::times::Reader;
use super::*;
use crate::config::{Config, Size};
use crate::reading::source::Source;
use crate::testing::{assert_near, seeded, with_threads};

fn with_file<T>(text: &str, take: impl FnOnce(&[Source]) -> T) -> T {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    take(&Source::list(&[file.path().to_owned()]).unwrap())
}

#[test]
fn dates_in_any_clear_spelling_are_the_same_time() {
    let seconds = |text: &str, format| Reader::new(format, None).unwrap().read(text.as_bytes()).map(|time| time.whole);
    for text in [
        "2021-03-04 17:06",
        "2021-03-04T17:06:00.25",
        "2021/3/4 5:06 PM",
        "2021-03-04T19:06:00+02:00",
        "2021-03-04 12:06:00-05",
        "2021-03-04 17:06:00 UTC",
        "4 Mar 2021 17:06",
        "March 4, 2021 17:06",
        "Thu, 04 Mar 2021 17:06:00 GMT",
        "1614877560",
        "1.61487756e9",
    ] {
        assert_eq!(seconds(text, None), Ok(1_614_877_560), "{text}");
    }
    assert_eq!(seconds("04.03.21", Some("%d.%m.%y")), seconds("2021-03-04", None));
    for text in ["03/04/2021", "25.12.2021 10:00", "21-03-04", "3-4-2021"] {
        assert!(seconds(text, None).unwrap_err().contains("ambiguous date"), "{text}");
    }
    assert!(["1,5", "inf", "2021-02-30", "10:00"].iter().all(|text| seconds(text, None).is_err()));

    let mut reader = Reader::new(None, "30m".parse().ok()).unwrap();
    assert!(reader.read(b"1614877560000").unwrap_err().contains("not a time in seconds"));
    assert!(reader.read(b"2021-03-04").unwrap_err().contains("but the first is a number"));
}

#[test]
fn a_format_may_leave_parts_out_and_name_zones() {
    let apart = |format: &str, earlier: &str, later: &str| {
        let mut reader = Reader::new(Some(format), None).unwrap();
        let earlier = reader.read(earlier.as_bytes())?;
        reader.read(later.as_bytes()).map(|later| later.since(earlier) / 60.0)
    };
    for (format, earlier, later, minutes) in [
        ("%Y-%m", "2024-02", "2024-03", 29 * 1440),
        ("%Y", "2023", "2024", 365 * 1440),
        ("%H:%M", "09:30", "10:05", 35),
        ("%M:%S", "09:30", "10:30", 1),
        ("%Y-%m-%d %H", "2024-03-01 23", "2024-03-02 01", 120),
        ("%b %d %H:%M", "Feb 29 23:59", "Mar 01 00:00", 1),
        ("%G-W%V", "2023-W52", "2024-W01", 7 * 1440),
        ("%H:%M %Z", "01:50 EDT", "01:20 EST", 30),
        ("%d %b %Y %H:%M %Z", "27 Oct 2024 02:50 CEST", "27 Oct 2024 01:00 UTC", 10),
        ("%H:%M %Z %Y", "01:20 IST 2024", "01:50 IST 2024", 30),
    ] {
        assert_eq!(apart(format, earlier, later), Ok(f64::from(minutes)), "{format}");
    }
    assert!(apart("%H:%M %Z", "01:20 IST", "01:50 CST").unwrap_err().contains("no sure order"));
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn events_are_grouped_in_a_stable_order_whatever_the_memory(
        rows in prop::collection::vec((0..5u8, -12..12i32), 1..60),
        memory in prop::sample::select(vec![1, 1 << 20]),
    ) {
        let mut by_user = BTreeMap::<u8, Vec<(i32, String)>>::new();
        let mut text = "user,time,item\n".to_owned();
        for (item, &(user, time)) in rows.iter().enumerate() {
            by_user.entry(user).or_default().push((time, item.to_string()));
            text += &format!("{user},{},{item}\n", f64::from(time) / 2.0);
        }
        let mut expected: Vec<Vec<String>> = Vec::new();
        for own in by_user.values_mut() {
            own.sort_by_key(|event| event.0);
            expected.extend(own.chunk_by(|a, b| b.0 - a.0 <= 4).map(|session| session.iter().map(|event| event.1.clone()).collect()));
        }

        let mut config = Config::default();
        [config.input.column, config.input.group_by, config.input.order_by] = ["item", "user", "time"].map(|name| Some(name.into()));
        config.settings.session_gap = "2".parse().ok();
        config.run.memory = Size(memory);
        let mut sequences = Vec::new();
        let take = |sequence: events::Sequence| {
            sequences.push(sequence.events.iter().map(|event| event.item).collect::<Vec<_>>());
            Ok(())
        };
        config.settings.hold_out = 0.5;
        let (names, _) = with_file(&text, |sources| events::read(&config, sources, take)).unwrap();
        let mut found: Vec<Vec<String>> = sequences.iter().map(|ids| ids.iter().map(|&id| names.text(id as usize)).collect()).collect();
        found.sort();
        expected.sort();
        prop_assert_eq!(found, expected);
    }
}

fn edges_of(text: &str, config: &Config) -> EdgeList {
    let mut config = config.clone();
    config.settings.graph = true;
    with_file(text, |sources| EdgeList::read(&config, sources)).unwrap()
}

fn walks_on(text: &str, config: &Config) -> Vec<Vec<u32>> {
    let (_, graph) = edges_of(text, config).into_graph(config.settings.hold_out);
    let mut all = Vec::new();
    let take = |walk: &[u32]| {
        all.push(walk.to_vec());
        Ok(())
    };
    walks::each(&graph, &config.settings, take).unwrap();
    all
}

#[test]
fn a_step_has_node2vec_s_chances() {
    // After 0 and 1, node 0 is back, node 2 is near, and node 3 is away.
    let text = "0 1 1\n1 2 2\n1 3 3\n0 2 1\n";
    for (p, q, weighted) in [
        (1.0, 1.0, false),
        (1.0, 1.0, true),
        (0.25, 2.0, false),
        (4.0, 0.5, true),
        (9.0, 9.0, true),
        (0.1, 5.0, true),
        (0.2, 9.0, false),
        (4.0, 0.1, true),
    ] {
        let mut config = Config::default();
        (config.settings.p, config.settings.q, config.settings.weighted, config.settings.walks) = (p, q, weighted, 600);
        let walks = walks_on(text, &config);
        let steps: Vec<u32> = walks
            .iter()
            .flat_map(|walk| walk.windows(3))
            .filter(|three| three[..2] == [0, 1])
            .map(|three| three[2])
            .collect();
        let weights = if weighted { [1.0 / p, 2.0, 3.0 / q] } else { [1.0 / p, 1.0, 1.0 / q] };
        for (node, weight) in [0, 2, 3].into_iter().zip(weights) {
            let share = steps.iter().filter(|&&next| next == node).count() as f64 / steps.len() as f64;
            assert_near(share, weight / weights.iter().sum::<f64>(), 0.015);
        }
    }
}

#[test]
fn walks_depend_only_on_the_graph_and_the_seed() {
    let mut config = Config::default();
    let expected = with_threads(1, || walks_on("a b\nb c\nc a\nc d\n", &config));
    assert_eq!(with_threads(3, || walks_on("d c\nb a\na b\nc b\nc a\n", &config)), expected);
    config.settings.seed = 2;
    assert_ne!(walks_on("a b\nb c\nc a\nc d\n", &config), expected);
    config.settings.directed = true;
    assert!(walks_on("a b\nb c\n", &config).iter().all(|walk| [0, 1, 2].ends_with(walk)));
}

#[test]
fn no_walk_takes_a_held_out_edge_and_no_node_loses_its_last() {
    let text: String =
        (0..40).flat_map(|node| [1, 2, 5].map(|step| format!("{node} {}\n", (node + step) % 40))).collect();
    let mut config = Config::default();
    config.settings.hold_out = 0.7;
    let list = edges_of(&text, &config);
    let held: Vec<_> =
        list.edges.iter().zip(list.held_out(0.7)).filter(|pair| pair.1).map(|(edge, _)| [edge.from, edge.to]).collect();
    assert!(held.len() > 60);
    for walk in walks_on(&text, &config) {
        assert!(
            walk.len() == 80
                && walk.windows(2).all(|step| !held.contains(&[step[0].min(step[1]), step[0].max(step[1])]))
        );
    }
}

#[test]
fn both_directions_of_an_edge_are_held_out_or_neither() {
    // Separate pairs, and a ring whose nodes have edges to spare.
    let pairs = (0..20).map(|pair| format!("a{pair} b{pair}\nb{pair} a{pair}\n"));
    let ring = (0..40).flat_map(|node| [1, 3, 37, 39].map(|step| format!("{node} {}\n", (node + step) % 40)));
    let mut config = Config::default();
    config.settings.directed = true;
    let list = edges_of(&pairs.chain(ring).collect::<String>(), &config);
    let held: Vec<_> =
        list.edges.iter().zip(list.held_out(0.6)).filter(|pair| pair.1).map(|(edge, _)| [edge.from, edge.to]).collect();
    assert!(held.len() > 40 && held.iter().all(|&[from, to]| held.contains(&[to, from])));
}
