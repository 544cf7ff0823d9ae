//! What a node counts, for Prometheus. No label tells of a client.

use std::time::Duration;

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

type Labels<const N: usize> = [(&'static str, String); N];
type Histograms<const N: usize> = Family<Labels<N>, Histogram, fn() -> Histogram>;

pub(crate) struct Metrics {
    pub key_loads: Counter,
    pub ready_key_sets: Gauge,
    pub memory_budget: Gauge,
    pub memory_reserved: Gauge,
    requests: Family<Labels<3>, Counter>,
    request_seconds: Histograms<2>,
    jobs: Family<Labels<1>, Gauge>,
    runs: Family<Labels<2>, Counter>,
    run_seconds: Histograms<1>,
    registry: Registry,
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("blindsight");
        let all = &mut registry;
        Self {
            key_loads: add(all, "key_loads", "Key sets read from the store"),
            ready_key_sets: add(all, "ready_key_sets", "Key sets held in memory"),
            memory_budget: add(all, "memory_budget_bytes", "What the process may take"),
            memory_reserved: add(all, "memory_reserved_bytes", "What it is predicted to take"),
            requests: add(all, "requests", "Requests answered"),
            request_seconds: add_histograms(all, "request_seconds", "Time until the answer began"),
            jobs: add(
                all,
                "jobs",
                "Jobs that are not over, in the whole deployment",
            ),
            runs: add(all, "runs", "Runs of jobs on this worker"),
            run_seconds: add_histograms(all, "run_seconds", "Time of runs, with loading keys"),
            registry,
        }
    }

    pub fn count_request(&self, method: &str, route: &str, status: u16, time: Duration) {
        let [method, route] = [("method", method.into()), ("route", route.into())];
        let labels = [method.clone(), route.clone()];
        (self.request_seconds.get_or_create(&labels)).observe(time.as_secs_f64());
        let labels = [method, route, ("status", status.to_string())];
        self.requests.get_or_create(&labels).inc();
    }

    pub fn count_run(&self, model: &str, outcome: &str, seconds: f64) {
        let labels = [("model", model.to_owned())];
        self.run_seconds.get_or_create(&labels).observe(seconds);
        let labels = [("model", model.to_owned()), ("outcome", outcome.into())];
        self.runs.get_or_create(&labels).inc();
    }

    /// The OpenMetrics text, with the numbers of queued and running jobs if they are known.
    pub fn encode(&self, jobs: Option<(i64, i64)>) -> String {
        match jobs {
            Some((queued, running)) => {
                for (state, count) in [("queued", queued), ("running", running)] {
                    (self.jobs.get_or_create(&[("state", state.into())])).set(count);
                }
            }
            None => self.jobs.clear(),
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("writing to a string cannot fail");
        text
    }
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

/// With buckets from 1 ms to 20 minutes.
fn add_histograms<const N: usize>(
    registry: &mut Registry,
    name: &str,
    help: &str,
) -> Histograms<N> {
    let histograms =
        Histograms::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 2.0, 21)));
    registry.register(name, help, histograms.clone());
    histograms
}
