//! Parses a formula into a tree whose names are not yet resolved.

mod dimensions;

use std::ops::Range;

use super::lexer::{Token, tokens};
use super::operator::Operator::{self, Add, Divide, Multiply, Subtract};
use crate::error::{Error, Result, Span};
use crate::units;

/// Bounds the recursion of every pass over a formula.
pub(super) const DEEPEST_TREE: usize = 256;

/// A longer sum or product is taken in pairs, so that its tree stays shallow.
const LONGEST_CHAIN: usize = 64;

const COMPARISON: u8 = 3;
const SIGN: u8 = 6;
const POWER: u8 = 7;

#[derive(Clone, Debug)]
pub(crate) struct Syntax {
    pub(super) node: Node,
    pub(super) children: Vec<Syntax>,
    pub(super) span: Span,
    pub(super) depth: usize,
    is_bracketed: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Number(f64),
    /// A number, and the name and size of its unit.
    Quantity(f64, String, f64),
    Name(String),
    Text(String),
    Call(String),
    Operator(Operator),
}

impl Syntax {
    /// Parses `text`, which stands at `span`.
    pub fn parse(text: &str, span: &Span) -> Result<Self> {
        let mut parser = Parser { tokens: tokens(text, span)?, next: 0, span, nesting: 0 };
        let syntax = parser.expression(0)?;
        match parser.peek() {
            Token::End => Ok(syntax),
            _ => Err(parser.unexpected("an operator")),
        }
    }

    pub fn number(value: f64, span: &Span) -> Self {
        let node = Node::Number(value);
        Self { node, children: Vec::new(), span: span.clone(), depth: 1, is_bracketed: false }
    }

    /// Every unit in the formula, and whether a number other than 1 is raised to a power with it.
    pub fn units(&self) -> Vec<(&str, bool)> {
        match (&self.node, self.children.first().map(|base| &base.node)) {
            (Node::Quantity(_, unit, _), _) => vec![(unit, false)],
            (Node::Operator(Operator::Power), Some(Node::Quantity(value, unit, _)))
                if !self.children[0].is_bracketed =>
            {
                vec![(unit, *value != 1.0)]
            }
            _ => self.children.iter().flat_map(Self::units).collect(),
        }
    }

    /// How many operations, names and numbers it has.
    pub(super) fn size(&self) -> usize {
        1 + self.children.iter().map(Self::size).sum::<usize>()
    }

    /// Every function that the formula calls.
    pub fn calls(&self) -> Vec<&str> {
        let own = if let Node::Call(name) = &self.node { Some(name.as_str()) } else { None };
        own.into_iter().chain(self.children.iter().flat_map(Self::calls)).collect()
    }

    /// Every name that the formula uses, other than functions.
    pub fn names(&self) -> Vec<&str> {
        match &self.node {
            Node::Name(name) => vec![name],
            _ => self.children.iter().flat_map(Self::names).collect(),
        }
    }
}

struct Parser<'a> {
    tokens: Vec<(Token<'a>, Range<usize>)>,
    next: usize,
    span: &'a Span,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.next].0
    }

    fn here(&self) -> Span {
        self.span.part(self.tokens[self.next].1.clone())
    }

    fn accept(&mut self, symbol: &'static str) -> bool {
        let found = self.peek() == Token::Symbol(symbol);
        self.next += usize::from(found);
        found
    }

    fn unexpected(&self, expected: &str) -> Error {
        let found = match self.peek() {
            Token::End => "the formula ends".to_owned(),
            Token::Number(value) => format!("found `{value}`"),
            Token::Name(text) | Token::Text(text) | Token::Symbol(text) => {
                format!("found `{text}`")
            }
        };
        self.here().error(format!("expected {expected}, but {found}"))
    }

    fn too_deep(&self) -> Error {
        self.span.error(format!("this formula nests more than {DEEPEST_TREE} operations"))
    }

    fn branch(&self, node: Node, children: Vec<Syntax>, span: Span) -> Result<Syntax> {
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        if depth > DEEPEST_TREE {
            return Err(self.too_deep());
        }
        Ok(Syntax { node, children, span, depth, is_bracketed: false })
    }

    /// Precedence climbing: reads operators that bind at least as tightly as `weakest`.
    fn expression(&mut self, weakest: u8) -> Result<Syntax> {
        self.nesting += 1;
        if self.nesting > DEEPEST_TREE {
            return Err(self.too_deep());
        }
        let mut left = self.operand()?;
        while let Some((first, binding)) = infix(self.peek()).filter(|found| found.1 >= weakest) {
            let direct = match first {
                Subtract => Add,
                Divide => Multiply,
                other => other,
            };
            let mut chain = vec![(direct, self.here(), left)];
            while let Some((operator, _)) = infix(self.peek()).filter(|found| found.1 == binding) {
                let span = self.here();
                if binding == COMPARISON && chain.len() > 1 {
                    let help = "write `a < x and x < b`";
                    return Err(span.error("comparisons do not chain").help(help));
                }
                self.next += 1;
                let right = self.expression(if binding == POWER { POWER } else { binding + 1 })?;
                chain.push((operator, span, right));
            }
            left = self.join(chain)?;
        }
        self.nesting -= 1;
        Ok(left)
    }

    /// Joins operands, each with the operator before it, which for the first is `+` or `*`.
    fn join(&self, mut chain: Vec<(Operator, Span, Syntax)>) -> Result<Syntax> {
        let direct = chain[0].0;
        while chain.len() > LONGEST_CHAIN {
            let mut links = std::mem::take(&mut chain).into_iter();
            while let Some((outer, span, mut pair)) = links.next() {
                if let Some((next, span, right)) = links.next() {
                    // − a − b = −(a + b), and − a + b = −(a − b). Quotients go likewise.
                    let inverse = if outer == direct { next } else { outer };
                    let inner = if next == outer { direct } else { inverse };
                    pair = self.branch(Node::Operator(inner), vec![pair, right], span)?;
                }
                chain.push((outer, span, pair));
            }
        }
        let first = chain.remove(0).2;
        chain.into_iter().try_fold(first, |left, (operator, span, right)| {
            self.branch(Node::Operator(operator), vec![left, right], span)
        })
    }

    fn operand(&mut self) -> Result<Syntax> {
        let span = self.here();
        if self.accept("-") {
            let operand = self.expression(SIGN)?;
            return self.branch(Node::Operator(Operator::Negate), vec![operand], span);
        }
        if self.accept("+") {
            return self.expression(SIGN);
        }
        if self.accept("(") {
            let inner = Syntax { is_bracketed: true, ..self.expression(0)? };
            return if self.accept(")") { Ok(inner) } else { Err(self.unexpected("`)`")) };
        }
        let token = self.peek();
        if let Token::Number(_) | Token::Text(_) | Token::Name(_) = token {
            self.next += 1;
        }
        let (node, children) = match token {
            Token::Number(value) => (self.quantity(value)?, Vec::new()),
            Token::Text(text) => (Node::Text(text.into()), Vec::new()),
            Token::Name(name) if self.accept("(") => (Node::Call(name.into()), self.arguments()?),
            Token::Name(name) => (Node::Name(name.into()), Vec::new()),
            Token::Symbol(_) | Token::End => return Err(self.unexpected("a number, a name or `(`")),
        };
        self.branch(node, children, span)
    }

    fn arguments(&mut self) -> Result<Vec<Syntax>> {
        let mut arguments = Vec::new();
        while !self.accept(")") {
            if !arguments.is_empty() && !self.accept(",") {
                return Err(self.unexpected("`,` or `)`"));
            }
            arguments.push(self.expression(0)?);
        }
        Ok(arguments)
    }

    /// A number, with the unit that follows it if there is one.
    fn quantity(&mut self, value: f64) -> Result<Node> {
        let (Token::Name(name), None) = (self.peek(), infix(self.peek())) else {
            return Ok(Node::Number(value));
        };
        let Some((_, size)) = units::in_formula(name) else {
            return Err(self.here().error(format!("`{name}` is not a unit")).help(
                "the units are s, min, hours, days, weeks, mm, cm, m and km; a product needs `*`",
            ));
        };
        self.next += 1;
        Ok(Node::Quantity(value, name.to_owned(), size))
    }
}

/// A binary operator and how tightly it binds.
fn infix(token: Token) -> Option<(Operator, u8)> {
    Some(match token {
        Token::Name("or") => (Operator::Or, 1),
        Token::Name("and") => (Operator::And, 2),
        Token::Symbol("<") => (Operator::Less, COMPARISON),
        Token::Symbol("<=") => (Operator::LessOrEqual, COMPARISON),
        Token::Symbol(">") => (Operator::Greater, COMPARISON),
        Token::Symbol(">=") => (Operator::GreaterOrEqual, COMPARISON),
        Token::Symbol("==") => (Operator::Equal, COMPARISON),
        Token::Symbol("!=") => (Operator::NotEqual, COMPARISON),
        Token::Symbol("+") => (Add, 4),
        Token::Symbol("-") => (Subtract, 4),
        Token::Symbol("*") => (Multiply, 5),
        Token::Symbol("/") => (Divide, 5),
        Token::Symbol("^" | "**") => (Operator::Power, POWER),
        _ => return None,
    })
}
