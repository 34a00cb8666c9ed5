//! Runs the grammar over one file, words its errors, and starts it again at the next declaration.

use lalrpop_util::{ParseError, lalrpop_mod};

use super::ast::{Ast, Declaration};
use super::builder::Builder;
use super::lexer::{DECLARATION_WORDS, RESERVED_WORDS, Spanned, Token, tokenize};
use super::module::Scope;
use crate::diagnostics::{Failure, Problems, excerpt};
use crate::limits::MAX_NESTING;
use crate::typed::{FileId, Span};

lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/syntax/grammar.rs"
);

pub fn parse(ast: &mut Ast, file: FileId, text: &str, scope: &Scope, problems: &mut Problems) -> Vec<Declaration> {
    let tokens = tokenize(text);
    ast.nodes.reserve(tokens.len());
    let source = Source { file, text, tokens: &tokens };
    let mut builder = Builder { ast, file, text, scope, declarations: Vec::new() };
    let mut start = 0;
    while start < tokens.len() && !problems.is_stopped() {
        let (mut last, mut depth) = (start, 0);
        let input = (start..tokens.len()).map(|index| {
            last = index;
            source.admit(tokens[index], &mut depth)
        });
        let Err(error) = grammar::FileParser::new().parse(&mut builder, input) else { break };
        problems.report(match error {
            ParseError::User { error } => error,
            ParseError::UnrecognizedToken { expected, .. } => source.unexpected(last, &expected),
            ParseError::UnrecognizedEof { expected, .. } => source.unexpected(tokens.len(), &expected),
            ParseError::InvalidToken { .. } | ParseError::ExtraToken { .. } => source.unexpected(last, &[]),
        });
        let resume = (last.max(start + 1)..tokens.len()).find(|&index| source.starts_declaration(index));
        let resume = resume.unwrap_or(tokens.len());
        let parsed = builder.declarations.last().map_or(0, |declaration| declaration.span.end);
        builder.ast.skipped_words.extend(tokens[start..resume].iter().filter_map(|&(at, token, _)| match token {
            Token::Word(word) if at >= parsed => Some(word.into()),
            _ => None,
        }));
        let is_path =
            |token: &Spanned| matches!(token.1, Token::String(text) if text.ends_with(".dsl")) && token.0 >= parsed;
        builder.ast.incomplete |= tokens[start..resume].iter().any(is_path);
        start = resume;
    }

    builder.declarations
}

struct Source<'s> {
    file: FileId,
    text: &'s str,
    tokens: &'s [Spanned<'s>],
}

impl<'s> Source<'s> {
    fn span(&self, start: u32, end: u32) -> Span {
        Span { file: self.file, start, end }
    }

    /// Passes a token to the parser, unless it is invalid or one bracket too many.
    fn admit(&self, (start, token, end): Spanned<'s>, depth: &mut usize) -> Result<Spanned<'s>, Failure> {
        match token {
            Token::Invalid(reason) => return Err(Failure::new(self.span(start, end), reason)),
            Token::Mark("(" | "[" | "{") if *depth == MAX_NESTING => {
                let message = format!("brackets are nested more than {MAX_NESTING} deep");
                return Err(Failure::new(self.span(start, end), message));
            }
            Token::Mark("(" | "[" | "{") => *depth += 1,
            Token::Mark(")" | "]" | "}") => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Ok((start, token, end))
    }

    fn starts_line(&self, index: usize) -> bool {
        index == 0 || self.text[self.tokens[index - 1].2 as usize..self.tokens[index].0 as usize].contains('\n')
    }

    /// A guess, since the words that start declarations are also names.
    fn starts_declaration(&self, index: usize) -> bool {
        let (start, Token::Word(word), _) = self.tokens[index] else { return false };
        let follows = self.tokens.get(index + 1).map(|token| token.1);
        let after_end = index > 0 && matches!(self.tokens[index - 1].1, Token::Mark(";" | "}"));
        match follows {
            Some(Token::Mark(_)) => false,
            // At the margin, even a misspelt keyword is likely one.
            _ if after_end && self.text[..start as usize].ends_with('\n') => !RESERVED_WORDS.contains(&word),
            Some(Token::Word("in" | "and" | "or")) => false,
            _ => DECLARATION_WORDS.contains(&word) && (after_end || self.starts_line(index)),
        }
    }

    /// The error for the token at `index`, or for the end of the file.
    fn unexpected(&self, index: usize, expected: &[String]) -> Failure {
        let expected: Vec<&str> = expected.iter().map(|terminal| terminal.trim_matches('"')).collect();
        let wanted = describe(&expected);
        let after_previous = || self.span(self.tokens[index - 1].2, self.tokens[index - 1].2);
        let Some(&(start, token, end)) = self.tokens.get(index) else {
            return Failure::new(after_previous(), format!("expected {wanted}, but the file ends"));
        };
        if expected.contains(&";") && !expected.contains(&"struct") && self.starts_declaration(index) {
            return Failure::new(after_previous(), "expected `;` at the end of the declaration");
        }
        let found = match token {
            Token::String(_) | Token::TemplateStart => "a string".into(),
            _ => format!("`{}`", excerpt(&self.text[start as usize..end as usize])),
        };
        let failure = Failure::new(self.span(start, end), format!("expected {wanted}, found {found}"));
        match token {
            Token::Mark("=") if ["==", "=>", "else"].iter().any(|next| expected.contains(next)) => {
                failure.help("`==` compares")
            }
            Token::Word(word) if expected.contains(&"name") && RESERVED_WORDS.contains(&word) => {
                failure.help(format!("`{word}` is reserved, and can name only a field"))
            }
            Token::Word(word) => failure.suggest(word, expected.iter().copied().filter(|word| is_keyword(word))),
            _ => failure,
        }
    }
}

fn is_keyword(terminal: &str) -> bool {
    terminal.bytes().all(|byte| byte.is_ascii_lowercase())
        && !matches!(terminal, "name" | "number" | "string" | "template" | "hole")
}

/// The expected terminals in a few words: a whole class of them is named once.
fn describe(expected: &[&str]) -> String {
    const CONTINUATIONS: [&str; 29] = [
        "or", "and", "not", "in", "==", "!=", "<", "<=", ">", ">=", "..", "@", "|", "^", "&", "<<", ">>", "+", "-",
        "*", "/", "%", "+%", "-%", "*%", ".", "(", "[", "??",
    ];
    let has = |terminal| expected.contains(&terminal);
    if has("number") {
        return if has("-") { "an expression" } else { "a statement" }.into();
    } else if has("name") {
        return "a name".into();
    } else if has("struct") {
        return "a declaration".into();
    }
    let mut choices: Vec<String> = expected
        .iter()
        .filter(|&terminal| *terminal != "template" && !(has("+") && CONTINUATIONS.contains(terminal)))
        .map(|&terminal| match terminal {
            "string" => "a string".into(),
            "end of hole" => "`}`".into(),
            _ => format!("`{terminal}`"),
        })
        .collect();
    match choices.pop() {
        None => "something else".into(),
        Some(only) if choices.is_empty() => only,
        Some(last) => format!("{} or {last}", choices.join(", ")),
    }
}
