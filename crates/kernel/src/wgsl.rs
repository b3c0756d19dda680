//! The two rewrites that turn shader files into a variant: setting constants and unrolling loops.
//! Both expect the files as `build.rs` leaves them, without comments or indentation.

/// `str::split_once` would bring a string searcher of several kilobytes into the module.
pub(super) fn cut<'a>(text: &'a str, at: &str) -> Option<(&'a str, &'a str)> {
    let start = text
        .as_bytes()
        .windows(at.len())
        .position(|window| window[0] == at.as_bytes()[0] && window == at.as_bytes())?;
    Some((text.get(..start)?, text.get(start + at.len()..)?))
}

pub fn rename(mut text: &str, from: &str, to: &str) -> String {
    let mut renamed = String::new();
    while let Some((before, after)) = cut(text, from) {
        renamed.extend([before, to]);
        text = after;
    }
    renamed + text
}

/// Sets the named constants, each of which must be declared exactly once, then unrolls.
pub fn specialise(mut source: &str, constants: &[(&str, usize)]) -> Option<String> {
    let mut known: Vec<(&str, usize)> = Vec::new();
    let mut text = String::new();
    while let Some((line, rest)) = cut(source, "\n") {
        source = rest;
        let declared = line.strip_prefix("const ").and_then(|line| cut(line.strip_suffix(';')?, " = "));
        let Some((name, expression)) = declared else {
            text.extend([line, "\n"]);
            continue;
        };
        let set = lookup(constants, name);
        known.extend(set.or_else(|| evaluate(expression, &known)).map(|value| (name, value)));
        text += &set.map_or_else(|| format!("{line}\n"), |value| format!("const {name} = {value}u;\n"));
    }
    let once = constants.iter().all(|(name, _)| known.iter().filter(|(other, _)| other == name).count() == 1);
    let mut unrolled = String::new();
    unroll(&text, &known, &mut unrolled)?;
    once.then_some(unrolled)
}

fn lookup(constants: &[(&str, usize)], name: &str) -> Option<usize> {
    constants.iter().find(|(other, _)| *other == name).map(|&(_, value)| value)
}

/// Gives the value of a chain of products and quotients of known constants and `u32` literals.
fn evaluate(expression: &str, known: &[(&str, usize)]) -> Option<usize> {
    let mut words = expression.split_ascii_whitespace();
    let term = |word: &str| lookup(known, word).or_else(|| word.strip_suffix('u')?.parse().ok());
    let mut value = term(words.next()?)?;
    while let Some(operator) = words.next() {
        let other = term(words.next()?)?;
        value = match operator {
            "*" => value.checked_mul(other)?,
            "/" => value.checked_div(other)?,
            _ => return None,
        };
    }
    Some(value)
}

/// Writes out each `/* unroll */ for (var i = 0u; i < CONSTANT; i++) { … }`. Drivers decide for themselves otherwise,
/// and one that declines keeps the sums in memory: a quarter slower on NVIDIA. A marked loop of any other form is
/// refused.
fn unroll(mut text: &str, known: &[(&str, usize)], out: &mut String) -> Option<()> {
    const OPENING: &str = "/* unroll */";
    while let Some((before, header)) = cut(text, OPENING) {
        *out += before;
        let (counter, count, body, after) = counted_loop(header, known)?;
        let mut inner = String::new();
        unroll(body, known, &mut inner)?;
        for index in 0..count {
            *out += &format!("{{const {counter} = {index}u;{inner}}}");
        }
        text = after;
    }
    *out += text;
    Some(())
}

fn counted_loop<'a>(header: &'a str, known: &[(&str, usize)]) -> Option<(&'a str, usize, &'a str, &'a str)> {
    let (counter, rest) = cut(header.strip_prefix(" for (var ")?, " = ")?;
    let (bound, rest) = cut(rest.strip_prefix("0u; ")?.strip_prefix(counter)?.strip_prefix(" < ")?, "; ")?;
    let count = evaluate(bound, known)?;
    let rest = rest.strip_prefix(counter)?.strip_prefix("++) {")?;
    let mut depth = 1;
    let end = rest.bytes().position(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0
    })?;
    Some((counter, count, rest.get(..end)?, rest.get(end + 1..)?))
}
