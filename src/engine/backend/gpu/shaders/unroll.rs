//! Writing out the loops of a shader that are marked `// unrolled`.

const MARK: &str = " // unrolled";

/// Such a loop is `for (var NAME = 0u; NAME < BOUND; NAME++) {`, and ends at the next brace that is indented as far.
/// Its bound is a number, or one of `constants`.
pub fn unroll(source: &str, constants: &[(&str, usize)]) -> String {
    let mut written = String::new();
    let mut lines = source.lines();
    while let Some(line) = lines.next() {
        let Some(head) = line.strip_suffix(MARK) else {
            written += &format!("{line}\n");
            continue;
        };
        let (name, turns) = counter(head, constants).expect("the tests compile every shader");
        let indent = &head[..head.len() - head.trim_start().len()];
        let end = format!("{indent}}}");
        let body: Vec<&str> = lines.by_ref().take_while(|&line| line != end).collect();
        let body = unroll(&body.join("\n"), constants);
        for turn in 0..turns {
            written += &format!("{indent}{{ const {name} = {turn}u;\n{body}{end}\n");
        }
    }
    written
}

/// Its name, and its bound.
fn counter<'a>(head: &'a str, constants: &[(&str, usize)]) -> Option<(&'a str, usize)> {
    let (name, rest) = head.trim_start().strip_prefix("for (var ")?.split_once(" = 0u; ")?;
    let bound = rest.strip_prefix(&format!("{name} < "))?.strip_suffix(&format!("; {name}++) {{"))?;
    let named = constants.iter().find(|(name, _)| *name == bound).map(|&(_, value)| value);
    Some((name, named.or_else(|| bound.strip_suffix('u')?.parse().ok())?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loops_within_loops_are_written_out() {
        let source = "for (var a = 0u; a < N; a++) { // unrolled\n for (var b = 0u; b < 1u; b++) { // unrolled\n  f();\n }\n}\ng();";
        let turn = |a: usize| format!("{{ const a = {a}u;\n {{ const b = 0u;\n  f();\n }}\n}}\n");
        assert_eq!(unroll(source, &[("N", 2)]), turn(0) + &turn(1) + "g();\n");
    }
}
