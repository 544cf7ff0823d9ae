//! The table of operators, and how each is lowered.

mod activation;
mod condition;
mod constant;
mod convolution;
mod coordinates;
mod einsum;
mod elementwise;
mod indexing;
mod layout;
mod matmul;
mod normalization;
mod pooling;
mod reduction;
mod reference;
mod resize;
mod scikit;
mod window;

use blindsight_graph::Function;

pub use self::reference::operator_reference;
use crate::error::{Fault, unsupported};
use crate::file::is_standard;
use crate::import::{Network, Node, Tensor};

/// Operators that are documented together.
struct Group {
    title: &'static str,
    /// Markdown that holds for the whole group.
    introduction: &'static str,
    /// Empty for the standard operator set.
    domain: &'static str,
    tables: &'static [&'static [Operator]],
}

const GROUPS: &[Group] = &[
    Group {
        title: "Linear",
        introduction: "These take no layer. A run of them becomes one sparse matrix.",
        domain: "",
        tables: &[
            convolution::OPERATORS,
            matmul::OPERATORS,
            einsum::OPERATORS,
            resize::OPERATORS,
        ],
    },
    Group {
        title: "Shape",
        introduction: "These take no layer, and vanish into the neighbouring matrices. \
            Shapes, axes and indices must be constant.",
        domain: "",
        tables: &[
            layout::OPERATORS,
            indexing::OPERATORS,
            coordinates::OPERATORS,
        ],
    },
    Group {
        title: "Functions of one value",
        introduction: "Each takes one layer. So does any formula of one tensor that is built from \
            these, arithmetic and scalar constants, such as `x * Sigmoid(x)` or a GELU spelled out with `Erf`.",
        domain: "",
        tables: &[activation::OPERATORS],
    },
    Group {
        title: "Arithmetic",
        introduction: "All of these broadcast.",
        domain: "",
        tables: &[elementwise::OPERATORS],
    },
    Group {
        title: "Steps and conditions",
        introduction: "A model in which one of these makes a function jump runs under [TFHE](tfhe.md). \
            Each takes one layer, which it shares as the functions of one value do.",
        domain: "",
        tables: &[condition::OPERATORS],
    },
    Group {
        title: "Pooling and reduction",
        introduction: "A maximum of n values takes ⌈log₂ n⌉ layers, by max(a, b) = b + ReLU(a − b). \
            A logsumexp takes as many, by logsumexp(a, b) = b + softplus(a − b).",
        domain: "",
        tables: &[pooling::OPERATORS, reduction::OPERATORS],
    },
    Group {
        title: "Normalisation",
        introduction: "Dividing by a norm takes three layers: the squares, the inverse root, and the product.",
        domain: "",
        tables: &[normalization::OPERATORS],
    },
    Group {
        title: "scikit-learn",
        introduction: "These are in the domain `ai.onnx.ml`.",
        domain: "ai.onnx.ml",
        tables: &[scikit::OPERATORS],
    },
    Group {
        title: "Constants and shapes only",
        introduction: "These are computed at import, as is every other operator whose inputs are constant. \
            Those here are refused on encrypted data.",
        domain: "",
        tables: &[constant::OPERATORS],
    },
];

impl Group {
    fn operators(&self) -> impl Iterator<Item = &'static Operator> {
        self.tables.iter().copied().flatten()
    }
}

pub struct Operator {
    name: &'static str,
    /// Markdown for the reference: limits and cost.
    note: &'static str,
    lowering: Lowering,
}

type Lowered = Result<Tensor, Fault>;

/// A node's outputs, with `None` for those that cannot be computed.
type Outputs = Result<Vec<Option<Tensor>>, Fault>;

enum Lowering {
    /// Makes no layer.
    Linear(fn(&Node) -> Lowered),
    /// May make layers.
    General(fn(&Node, &mut Network) -> Lowered),
    /// Has several outputs.
    Several(fn(&Node, &mut Network) -> Outputs),
    /// Applies a function to each value of the first input.
    Activation(fn(&Node) -> Result<Function, Fault>),
    /// Takes only constant inputs.
    Folded(fn(&Node) -> Lowered),
    /// Stands for one of its subgraphs, which the importer runs.
    Branch,
    /// Reads the shape of its input, and no value.
    Measure(fn(&Node) -> Lowered),
}

const fn operator(name: &'static str, note: &'static str, lowering: Lowering) -> Operator {
    Operator {
        name,
        note,
        lowering,
    }
}

impl Operator {
    pub fn reads_only_shapes(&self) -> bool {
        matches!(self.lowering, Lowering::Measure(_))
    }

    pub fn is_activation(&self) -> bool {
        matches!(self.lowering, Lowering::Activation(_))
    }

    pub fn is_branch(&self) -> bool {
        matches!(self.lowering, Lowering::Branch)
    }

    /// Refuses encrypted inputs where only constants will do.
    pub fn admit(&self, reads_encrypted: bool) -> Result<(), Fault> {
        if reads_encrypted && matches!(self.lowering, Lowering::Folded(_)) {
            return Err(unsupported!(
                "this operator is supported on constants only; replace it, {OUTSIDE}"
            ));
        }
        Ok(())
    }

    pub fn lower(&self, node: &Node, network: &mut Network) -> Outputs {
        let first = match self.lowering {
            Lowering::Several(lower) => return lower(node, network),
            Lowering::Linear(lower) | Lowering::Folded(lower) | Lowering::Measure(lower) => {
                lower(node)?
            }
            Lowering::Branch => return Ok(Vec::new()),
            Lowering::General(lower) => lower(node, network)?,
            Lowering::Activation(function) => network.activate(node.input(0)?, function(node)?),
        };
        Ok(vec![Some(first)])
    }
}

const OUTSIDE: &str = "or do this step before encryption or after decryption";

/// The operator of this name, or what to do without it.
pub fn find(domain: &str, name: &str) -> Result<&'static Operator, Fault> {
    let domain = if is_standard(domain) { "" } else { domain };
    let groups = || GROUPS.iter().filter(|group| group.domain == domain);
    if let Some(operator) = groups()
        .flat_map(Group::operators)
        .find(|operator| operator.name == name)
    {
        return Ok(operator);
    }
    Err(match name {
        _ if groups().next().is_none() => unsupported!(
            "the domain {domain:?} is not standard; export with standard operators, and inline local functions"
        ),
        "ArgMax" => {
            unsupported!("it is supported only at the end of a model; end the model at its scores")
        }
        "Loop" | "Scan" | "GRU" | "LSTM" | "RNN" => {
            unsupported!("control flow and recurrence are not supported; export the model unrolled")
        }
        _ if name.starts_with("TreeEnsemble") || name.starts_with("SVM") => {
            unsupported!(
                "trees and kernel machines are not supported; fit a linear model or an MLP"
            )
        }
        _ if name.starts_with("QLinear")
            || name.ends_with("uantizeLinear")
            || name.ends_with("Integer") =>
        {
            unsupported!("quantised models are not supported; export the model with floats")
        }
        _ => unsupported!("replace it with operators from docs/operators.md, {OUTSIDE}"),
    })
}
