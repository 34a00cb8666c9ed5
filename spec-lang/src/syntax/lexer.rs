//! Text to tokens. The holes of a string become tokens too, so that one grammar parses them.

use logos::Logos;

use super::ast::NumberFormat;
use crate::limits::MAX_NAME_LEN;

/// Words that start a declaration, and are names anywhere else.
pub const DECLARATION_WORDS: &[&str] = &[
    "always",
    "history",
    "import",
    "const",
    "option",
    "enum",
    "struct",
    "root",
    "fn",
    "label",
    "action",
    "set",
    "relation",
    "walk",
    "rule",
    "constraint",
    "external",
    "mirror",
    "unique",
    "pending",
    "note",
    "require",
    "format",
    "foreign",
    "beside",
    "replay",
    "unchecked",
    "advice",
    "part",
    "expect",
    "suggest",
    "recipe",
    "pool",
    "asset",
    "extract",
    "view",
    "stage",
    "patch",
    "evidence",
    "extern",
    "heap",
    "draft",
    "module",
    "stream",
    "repair",
    "disjoint",
];

/// Words that are never names, except of fields.
pub const RESERVED_WORDS: [&str; 12] =
    ["and", "or", "not", "in", "if", "else", "for", "let", "give", "true", "false", "undefined"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'s> {
    /// A name or a keyword; the grammar tells which.
    Word(&'s str),
    /// Punctuation.
    Mark(&'s str),
    Number(u64),
    /// A string without holes, or the text between holes. Its escapes are valid, and not yet decoded.
    String(&'s str),
    TemplateStart,
    TemplateEnd,
    HoleStart,
    HoleEnd(Option<NumberFormat>),
    /// Not a token, for this reason.
    Invalid(&'static str),
}

pub type Spanned<'s> = (u32, Token<'s>, u32);

#[derive(Logos, Clone, Copy, PartialEq)]
#[logos(skip r"[ \t\r\n]+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
enum Lexeme {
    #[regex("[A-Za-z_][A-Za-z0-9_]*(::[A-Za-z_][A-Za-z0-9_]*)*")]
    Word,
    #[regex("[0-9][A-Za-z0-9_]*")]
    Number,
    #[regex(r"'([^'\\\n]|\\[^\n][0-9A-Fa-f]*)'")]
    Character,
    #[token("\"")]
    Quote,
    #[regex(r"[-+*/%&|^~@<>=.,:;(){}\[\]]|[-+*]%|[=!<>]=|<<|>>|=>|\.\.|\?\?")]
    Mark,
    #[regex(r"&&|\|\||!")]
    SymbolicLogic,
    #[token("/*")]
    BlockComment,
}

pub fn tokenize(text: &str) -> Vec<Spanned<'_>> {
    let mut tokens = Vec::with_capacity(text.len() / 4);
    let mut lexer = Lexeme::lexer(text);
    while let Some(lexeme) = lexer.next() {
        let span = lexer.span();
        if lexeme == Ok(Lexeme::Quote) {
            let end = string(text, span.start, &mut tokens);
            lexer.bump(end - span.end);
        } else {
            tokens.push((span.start as u32, token(lexeme, lexer.slice()), span.end as u32));
        }
    }
    mark_counted_takes(&mut tokens);
    tokens
}

/// Only its end tells `let x = take (n) from pool;` from a call, which is too late for the grammar. So that
/// `take` becomes a mark.
fn mark_counted_takes(tokens: &mut [Spanned]) {
    use Token::{Mark, Word};
    let (mut open, mut depth) = (None, 0_isize);
    for index in 0..tokens.len() {
        match tokens[..=index] {
            [.., (_, Word("let"), _), _, (_, Mark("="), _), (_, Word("take"), _)] => open = Some((index, depth)),
            [.., (_, Mark("(" | "[" | "{"), _)] => depth += 1,
            [.., (_, Mark(")" | "]" | "}"), _)] => depth -= 1,
            [.., (_, Mark(";" | "," | "=>"), _)] => {
                if let Some((take, _)) = open.take_if(|&mut (_, outer)| depth <= outer)
                    && let [_, _, .., (_, Word("from"), _), (_, Word(_), _), (_, Mark(";"), _)] = tokens[take..=index]
                {
                    tokens[take].1 = Mark("take");
                }
            }
            _ => {}
        }
    }
}

fn token(lexeme: Result<Lexeme, ()>, text: &str) -> Token<'_> {
    match lexeme {
        Ok(Lexeme::Word) if text.len() > MAX_NAME_LEN => Token::Invalid("this name is too long"),
        Ok(Lexeme::Word) => Token::Word(text),
        Ok(Lexeme::Mark) => Token::Mark(text),
        Ok(Lexeme::Number) => number(text),
        Ok(Lexeme::Character) => match next_byte(&text.as_bytes()[1..]) {
            Some((byte, len)) if len + 2 == text.len() => Token::Number(byte.into()),
            _ => Token::Invalid("a character must be one byte, such as 'a' or '\\xE9'"),
        },
        Ok(Lexeme::SymbolicLogic) => Token::Invalid("the logical operators are `and`, `or` and `not`"),
        Ok(Lexeme::BlockComment) => Token::Invalid("comments start with `//`"),
        Err(()) if text.starts_with('\'') => Token::Invalid("single quotes hold one character; strings use `\"`"),
        Ok(Lexeme::Quote) | Err(()) => Token::Invalid("this character is not part of the language"),
    }
}

fn number(text: &str) -> Token<'static> {
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, text),
    };
    match u64::from_str_radix(&digits.replace('_', ""), radix) {
        Ok(value) => Token::Number(value),
        Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => {
            Token::Invalid("this number does not fit in 64 bits")
        }
        Err(_) => Token::Invalid("this is not a number"),
    }
}

/// The first byte that `source` spells, and the length of its spelling.
fn next_byte(source: &[u8]) -> Option<(u8, usize)> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    Some(match source {
        [b'\\', b'x', high, low, ..] => ((digit(high)? * 16 + digit(low)?) as u8, 4),
        [b'\\', b'0', ..] => (0, 2),
        [b'\\', b'n', ..] => (b'\n', 2),
        [b'\\', b'r', ..] => (b'\r', 2),
        [b'\\', b't', ..] => (b'\t', 2),
        [b'\\', byte @ (b'\\' | b'"' | b'\''), ..] => (*byte, 2),
        [b'\\', ..] | [] => return None,
        [b'{', b'{', ..] | [b'}', b'}', ..] => (source[0], 2),
        [byte, ..] => (*byte, 1),
    })
}

/// Passes over each escaped line break that `source` starts with, and the indentation after it.
fn continued(mut source: &[u8]) -> &[u8] {
    while let Some(line) = source.strip_prefix(b"\\\n") {
        source = line.trim_ascii_start();
    }
    source
}

/// The bytes of a [`Token::String`].
pub fn decode(source: &str) -> Box<[u8]> {
    let (mut rest, mut bytes) = (continued(source.as_bytes()), Vec::with_capacity(source.len()));
    while let Some((byte, len)) = next_byte(rest) {
        bytes.push(byte);
        rest = continued(&rest[len..]);
    }
    bytes.into()
}

type Mistake = (usize, &'static str);

/// Adds the tokens of the string whose quote is at `start`, and gives its end.
fn string<'s>(text: &'s str, start: usize, tokens: &mut Vec<Spanned<'s>>) -> usize {
    let bytes = text.as_bytes();
    let mut end = start + 1;
    while end < bytes.len() && !matches!(bytes[end], b'"' | b'\n') {
        end += if matches!(bytes[end..], [b'\\', b'"' | b'\\' | b'\n', ..]) { 2 } else { 1 };
    }
    if bytes.get(end) != Some(&b'"') {
        tokens.push((start as u32, Token::Invalid("this string does not end on its line"), end as u32));
        return end;
    }
    let first = tokens.len();
    if let Err((at, reason)) = contents(&text[..end], start, tokens) {
        tokens.truncate(first);
        tokens.push((at as u32, Token::Invalid(reason), at as u32 + 1));
    }
    end + 1
}

/// `text` ends just before the closing quote.
fn contents<'s>(text: &'s str, quote: usize, tokens: &mut Vec<Spanned<'s>>) -> Result<(), Mistake> {
    let (mut piece, mut at, end) = (quote + 1, quote + 1, text.len() as u32);
    while at < text.len() {
        let rest = &text.as_bytes()[at..];
        match next_byte(rest) {
            None if continued(rest).len() < rest.len() => at = text.len() - continued(rest).len(),
            None => return Err((at, "unknown escape; the escapes are \\0 \\n \\r \\t \\\\ \\\" \\' and \\xFF")),
            Some((b'}', 1)) => return Err((at, "this `}` closes no `{`; write `}}` for a brace")),
            Some((b'{', 1)) => {
                if piece == quote + 1 {
                    tokens.push((quote as u32, Token::TemplateStart, piece as u32));
                }
                if piece < at {
                    tokens.push((piece as u32, Token::String(&text[piece..at]), at as u32));
                }
                at = hole(text, at, tokens)?;
                piece = at;
            }
            Some((_, len)) => at += len,
        }
    }
    if piece == quote + 1 {
        tokens.push((quote as u32, Token::String(&text[piece..]), end + 1));
    } else {
        if piece < at {
            tokens.push((piece as u32, Token::String(&text[piece..]), end));
        }
        tokens.push((end, Token::TemplateEnd, end + 1));
    }
    Ok(())
}

/// Adds the tokens of the hole whose brace is at `start`, and gives its end.
fn hole<'s>(text: &'s str, start: usize, tokens: &mut Vec<Spanned<'s>>) -> Result<usize, Mistake> {
    let unclosed = (start, "this `{` is not closed; write `{{` for a brace");
    tokens.push((start as u32, Token::HoleStart, start as u32 + 1));
    let mut depth = 0;
    for (lexeme, span) in Lexeme::lexer(&text[start + 1..]).spanned() {
        let (from, to) = (start + 1 + span.start, start + 1 + span.end);
        let token = token(lexeme, &text[from..to]);
        match token {
            Token::Mark("{") => depth += 1,
            Token::Mark("}") if depth > 0 => depth -= 1,
            Token::Mark("}") => {
                tokens.push((from as u32, Token::HoleEnd(None), to as u32));
                return Ok(to);
            }
            Token::Mark(":") => {
                let close = to + text[to..].find('}').ok_or(unclosed)?;
                let format = number_format(&text[to..close])
                    .ok_or((from, "unknown format; the formats look like `:04`, `:X` and `:02X`"))?;
                tokens.push((from as u32, Token::HoleEnd(Some(format)), close as u32 + 1));
                return Ok(close + 1);
            }
            _ => {}
        }
        tokens.push((from as u32, token, to as u32));
    }
    Err(unclosed)
}

fn number_format(text: &str) -> Option<NumberFormat> {
    let (hex, digits) = text.strip_suffix('X').map_or((false, text), |digits| (true, digits));
    let digits = if hex && digits.is_empty() { 0 } else { digits.strip_prefix('0')?.parse().ok()? };
    Some(NumberFormat { hex, digits })
}
