//! Arguments that lie exactly on a jump, as whole numbers do for a floor and blank pixels for a sign.

use blindsight_graph::{Graph, LANES};

/// Ties that fewer than one in so many of a layer's arguments make are chance.
const RAREST: usize = 10_000;
/// No table tells more ties apart.
const MAX_TIES: usize = 1024;

/// The ties of each layer on some stacked inputs, in ascending order.
pub(super) fn find(graph: &Graph, inputs: [&[f32]; 2]) -> Vec<Vec<f32>> {
    let mut ties = vec![Vec::new(); graph.layers.len()];
    if !graph.layers.iter().any(|layer| layer.function.can_jump()) {
        return ties;
    }
    let (mut hits, mut arguments) = (vec![0; ties.len()], vec![0; ties.len()]);
    for batch in inputs
        .iter()
        .flat_map(|inputs| inputs.chunks(LANES * graph.input.len()))
    {
        graph.run_with(batch, |index, block| {
            let (function, ties) = (&graph.layers[index].function, &mut ties[index]);
            if function.can_jump() {
                let known = ties.len();
                // Adding 0 turns -0 into 0.
                ties.extend(
                    block
                        .iter()
                        .map(|x| x + 0.0)
                        .filter(|&x| function.jumps_at(x)),
                );
                hits[index] += ties.len() - known;
                arguments[index] += block.len();
                ties.sort_by(f32::total_cmp);
                ties.dedup();
            }
            function.apply_block(block);
        });
    }
    for ((ties, hits), arguments) in ties.iter_mut().zip(hits).zip(arguments) {
        if hits * RAREST < arguments || ties.len() > MAX_TIES {
            ties.clear();
        }
    }
    ties
}
