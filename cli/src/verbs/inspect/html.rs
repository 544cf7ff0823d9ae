//! A calibrated model as one HTML page, which has no script and loads nothing.

use blindsight_compiler::{Fit, Inspection, LayerInspection};
use html_escape::encode_safe as escaped;

use super::text::{self, duration, interval, number, percentage, seconds};

const STYLE: &str = include_str!("report.css");

/// The size of a fit's plot, and of the plot of its error beneath.
const PLOT_WIDTH: f64 = 360.0;
const FIT_HEIGHT: f64 = 150.0;
const ERROR_HEIGHT: f64 = 50.0;

/// The ends of the axes that all layers share.
struct Axes {
    range: [f64; 2],
    error: f64,
    seconds: f64,
}

pub fn page(name: &str, model: &Inspection) -> String {
    let name = escaped(name);
    let facts: String = (text::of_model(model).iter())
        .map(|(name, value)| format!("<dt>{name}</dt><dd>{}</dd>\n", escaped(value)))
        .collect();
    let fits = || (model.layers.iter()).filter_map(|layer| layer.activation.as_ref());
    let axes = Axes {
        range: hull(fits().flat_map(|fit| fit.range).chain([0.0])),
        error: hull(fits().map(|fit| fit.error))[1],
        seconds: hull(model.layers.iter().map(seconds))[1],
    };
    let numbered = || (1..).zip(&model.layers);
    let rows: String = numbered().map(|(n, layer)| row(n, layer, &axes)).collect();
    let plots: String = numbered().filter_map(|(n, layer)| plot(n, layer)).collect();
    let plots = match plots.is_empty() {
        true => "<p>The model is one affine map, so nothing is approximated.</p>".to_owned(),
        false => plots,
    };
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{name} under encryption</title>
<style>
{STYLE}</style>
<main>
<h1>{name}</h1>
<dl>
{facts}</dl>
<h2>Layers</h2>
<p>A layer is an affine map and a function of one value. A result is flagged if an argument leaves its
range: that of the <span class="key pale">widest channel</span> down to that of the
<span class="key">narrowest</span>. The fit error is the worst on the range, as a share of the largest value.
The predicted time goes into the <span class="key linear">map</span> and the
<span class="key">function</span>.</p>
<div class="scroll" tabindex="0"><table>
<thead><tr><th>Layer<th>Range<th>Fit error<th>Time</thead>
<tbody>
{rows}</tbody>
</table></div>
<h2>Fits</h2>
<p>Each <span class="key pale">function</span> with the <span class="key">series or polynomial</span> that
stands in for it, and beneath them their <span class="key error">difference</span>, magnified.</p>
<div class="plots">
{plots}</div>
</main>
</html>
"#
    )
}

fn row(number: usize, layer: &LayerInspection, axes: &Axes) -> String {
    let (function, range, error) = match &layer.activation {
        Some(fit) => (
            escaped(&fit.function).into_owned(),
            bars(
                axes.range,
                &[("pale", fit.range), ("", fit.narrowest_range)],
                &interval(fit.range),
            ),
            bars(
                [0.0, axes.error],
                &[("error", [0.0, fit.error])],
                &percentage(fit.error),
            ),
        ),
        None => ("the readout".to_owned(), String::new(), String::new()),
    };
    let (linear, total) = (layer.linear_seconds, seconds(layer));
    let spans = [("linear", [0.0, linear]), ("", [linear, total])];
    let time = bars([0.0, axes.seconds], &spans, &duration(total));
    let (name, shape) = (escaped(&layer.name), &layer.shape);
    format!(
        "<tr><th>{number}. {name}<small>{function}, {shape:?}</small><td>{range}<td>{error}<td>{time}\n"
    )
}

/// Spans of an axis, each with its class, over a caption.
fn bars(axis: [f64; 2], spans: &[(&str, [f64; 2])], caption: &str) -> String {
    let bar = |&(class, ends): &(&str, [f64; 2])| {
        let [left, right] = ends.map(|end| 100.0 * share(axis, end));
        let width = right - left;
        format!(r#"<i class="{class}" style="left:{left:.1}%;width:{width:.1}%"></i>"#)
    };
    let bars: String = spans.iter().map(bar).collect();
    format!(r#"<div class="bars">{bars}</div><small>{caption}</small>"#)
}

fn plot(index: usize, layer: &LayerInspection) -> Option<String> {
    let Fit {
        curve,
        range,
        degree,
        function,
        ..
    } = layer.activation.as_ref()?;
    let values = hull(curve.iter().flat_map(|&[_, exact, fitted]| [exact, fitted]));
    let worst = hull(
        curve
            .iter()
            .map(|[_, exact, fitted]| (fitted - exact).abs()),
    )[1];
    // A difference at the level of rounding would be magnified into noise.
    let reach = worst.max(1e-6 * (values[1] - values[0]));
    let line = |class: &str, height: &dyn Fn(f64, f64) -> f64| {
        let point = |&[x, exact, fitted]: &[f64; 3]| {
            format!(
                "{:.0},{:.1} ",
                PLOT_WIDTH * share(*range, x),
                height(exact, fitted)
            )
        };
        let points: String = curve.iter().map(point).collect();
        format!(r#"<polyline class="{class}" points="{points}"/>"#)
    };
    let of_value = |value: f64| FIT_HEIGHT * (1.0 - share(values, value));
    let height = FIT_HEIGHT + 1.25 * ERROR_HEIGHT;
    let of_error = |error: f64| height - ERROR_HEIGHT * share([-reach, reach], error);
    let lines = [
        line("pale", &|exact, _| of_value(exact)),
        line("", &|_, fitted| of_value(fitted)),
        line("error", &|exact, fitted| of_error(fitted - exact)),
    ]
    .concat();
    let (name, function) = (escaped(&layer.name), escaped(function));
    let (range, values, worst) = (interval(*range), interval(values), number(worst));
    Some(format!(
        r#"<figure><figcaption>{index}. {name}<small>{function}, degree {degree}</small></figcaption>
<svg viewBox="0 0 {PLOT_WIDTH} {height}" role="img" aria-label="The fit and its error">{lines}</svg>
<small>Arguments {range}, values {values}, error up to {worst}</small></figure>
"#
    ))
}

/// The least and the greatest.
fn hull(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let ends = values.map(|value| [value; 2]);
    (ends.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])).unwrap_or_default()
}

/// Where `value` lies on an axis, from 0 to 1.
fn share([lower, upper]: [f64; 2], value: f64) -> f64 {
    if lower < upper {
        (value - lower) / (upper - lower)
    } else {
        0.0
    }
}
