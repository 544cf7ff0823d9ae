//! Sums of products in Einstein's notation.

use super::Lowering::General;
use super::layout::without_axes;
use super::{Lowered, Operator, matmul, operator};
use crate::error::{Fault, ensure, invalid};
use crate::import::{Network, Node, Tensor, shape};
use crate::limits::MAX_RANK;

pub const OPERATORS: &[Operator] = &[operator(
    "Einsum",
    "As MatMul, for each operand after the first.",
    General(einsum),
)];

/// An axis's name. Those of an ellipsis are numbered from its end, and sort before the letters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    Ellipsis(std::cmp::Reverse<usize>),
    Letter(char),
}

/// A tensor with a distinct label for each axis.
struct Operand {
    tensor: Tensor,
    labels: Vec<Label>,
}

fn einsum(node: &Node, network: &mut Network) -> Lowered {
    let equation = node.text("equation", "")?.replace(' ', "");
    let (left, right) =
        (equation.split_once("->")).map_or((&*equation, None), |(l, r)| (l, Some(r)));
    let inputs = node.all_inputs()?;
    ensure!(
        left.split(',').count() == inputs.len() && inputs.len() <= MAX_RANK,
        "the equation must have a term for each input, of which there may be {MAX_RANK}"
    );
    let mut terms = Vec::new();
    for (term, input) in left.split(',').zip(&inputs) {
        let letters = term.replace("...", "").len();
        let labels = labels(term, input.rank().saturating_sub(letters))?;
        ensure!(
            labels.len() == input.rank(),
            "the term {term:?} does not suit the shape {:?}",
            input.shape
        );
        terms.push(labels);
    }
    let wanted = output_labels(right, &terms.concat())?;

    let mut product = Operand::new(inputs[0], &terms[0])?;
    for (index, input) in inputs.iter().enumerate().skip(1) {
        let needed = [&wanted[..], &terms[index + 1..].concat()].concat();
        product = product.times(Operand::new(input, &terms[index])?, &needed, network)?;
    }
    product.keeping(&wanted)?.ordered(&wanted)
}

/// The labels of a term whose ellipsis, if it has one, stands for `hidden` axes.
fn labels(term: &str, hidden: usize) -> Result<Vec<Label>, Fault> {
    let (before, hidden, after) = match term.split_once("...") {
        Some((before, after)) => (before, hidden, after),
        None => (term, 0, ""),
    };
    ensure!(
        (before.chars().chain(after.chars())).all(|letter| letter.is_ascii_alphabetic()),
        "the term {term:?} is not letters and an ellipsis"
    );
    let ellipsis = (0..hidden)
        .rev()
        .map(std::cmp::Reverse)
        .map(Label::Ellipsis);
    let [before, after] = [before, after].map(|letters| letters.chars().map(Label::Letter));
    Ok(before.chain(ellipsis).chain(after).collect())
}

/// Without a right side, the output has the ellipsis and then, in order, each letter that is used once.
fn output_labels(right: Option<&str>, used: &[Label]) -> Result<Vec<Label>, Fault> {
    let is_hidden = |label: &Label| matches!(label, Label::Ellipsis(_));
    let mut distinct = used.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    match right {
        Some(term) => labels(term, distinct.iter().copied().filter(is_hidden).count()),
        None => {
            let is_single =
                |label: &Label| used.iter().filter(|&other| other == label).count() == 1;
            distinct.retain(|label| is_hidden(label) || is_single(label));
            Ok(distinct)
        }
    }
}

impl Operand {
    /// Takes the diagonal of axes that share a label.
    fn new(tensor: &Tensor, named: &[Label]) -> Result<Self, Fault> {
        let (mut labels, mut lens, mut strides) = (Vec::new(), Vec::new(), Vec::new());
        for ((label, &len), stride) in
            (named.iter().zip(&tensor.shape)).zip(shape::strides(&tensor.shape))
        {
            if let Some(axis) = labels.iter().position(|known| known == label) {
                ensure!(lens[axis] == len, "a diagonal has axes of unequal lengths");
                strides[axis] += stride;
            } else {
                labels.push(*label);
                lens.push(len);
                strides.push(stride);
            }
        }
        let offsets = shape::offsets(&lens, &strides);
        Ok(Self {
            tensor: tensor.picked(lens, offsets)?,
            labels,
        })
    }

    /// Sums over the axes that are not `kept`.
    fn keeping(mut self, kept: &[Label]) -> Result<Self, Fault> {
        let axes = (0..self.labels.len()).filter(|&axis| !kept.contains(&self.labels[axis]));
        let axes: Vec<usize> = axes.collect();
        self.tensor = without_axes(&self.tensor.sum(&axes)?, &axes)?;
        self.labels.retain(|label| kept.contains(label));
        Ok(self)
    }

    fn ordered(&self, labels: &[Label]) -> Lowered {
        let axis = |label| self.labels.iter().position(|own| own == label);
        let order: Option<Vec<usize>> = labels.iter().map(axis).collect();
        let order = order.filter(|order| order.len() == self.labels.len());
        self.tensor.transposed(&order.ok_or_else(|| {
            invalid!("the output must name axes of the inputs, and each of them once")
        })?)
    }

    /// The product, summed over the shared axes that are not `needed` later: one stack of matrix products.
    fn times(self, other: Self, needed: &[Label], network: &mut Network) -> Result<Self, Fault> {
        let a = self.keeping(&[needed, &other.labels].concat())?;
        let b = other.keeping(&[needed, &a.labels].concat())?;
        let is_shared = |label: &Label| a.labels.contains(label) && b.labels.contains(label);
        let (shared, rows): (Vec<_>, Vec<_>) = a.labels.iter().copied().partition(is_shared);
        let (stack, inner): (Vec<_>, Vec<_>) = shared.into_iter().partition(|l| needed.contains(l));
        let columns: Vec<_> = b.labels.iter().copied().filter(|l| !is_shared(l)).collect();

        let left = a.ordered(&[&stack[..], &rows, &inner].concat())?;
        let right = b.ordered(&[&stack[..], &inner, &columns].concat())?;
        let matrices = |x: &Tensor, row_axes: usize| {
            let (stack, matrix) = x.shape.split_at(stack.len());
            let (rows, columns) = matrix.split_at(row_axes);
            x.reshaped([stack, &[rows.iter().product(), columns.iter().product()]].concat())
        };
        let (left_matrices, right_matrices) =
            (matrices(&left, rows.len())?, matrices(&right, inner.len())?);
        let product = matmul::multiply(&left_matrices, &right_matrices, network)?;
        let shape = [
            &product.shape[..stack.len()],
            &left.shape[stack.len()..][..rows.len()],
            &right.shape[stack.len() + inner.len()..],
        ];
        Ok(Self {
            tensor: product.reshaped(shape.concat())?,
            labels: [stack, rows, columns].concat(),
        })
    }
}
