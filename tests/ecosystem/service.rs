//! A Spring Boot service on loopback, under the OpenTelemetry agent, which logs a line for each span.

use std::fs;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::LazyLock;

use crate::dialogue::Dialogue;
use crate::support::{JDK, PATIENCE, succeed};
use crate::{Project, assert_has, between};

/// Each request's path, and how many spans it makes.
const REQUESTS: [(&str, usize); 3] = [("/greet/ada", 1), ("/relay/grace", 3), ("/fail", 1)];

pub fn traced(project: &Project) -> String {
    let (service, agent) = &*JARS;
    fs::write(project.path("service.jar"), service).unwrap();
    fs::write(project.path("agent.jar"), agent).unwrap();
    let mut java = project.tool("java");
    let mut service = Dialogue::start(java.args(["@agent.options", "-Djava.io.tmpdir=.", "-jar", "service.jar"]));
    service.expect("Listening on ");
    let port = service.expect(".").parse().unwrap();

    let mut report = String::new();
    for (path, count) in REQUESTS {
        report += &get(port, path);
        let mut spans: Vec<_> = (0..count).map(|_| next_span(&mut service)).collect();
        spans.sort();
        assert!(spans.iter().all(|span| span.trace == spans[0].trace), "{path} made several traces");
        report.extend(spans.into_iter().map(|span| span.description));
    }
    assert_has(&report, &[r#"200 {"hello":"grace"}"#, "GET /relay/{name} SERVER", "GET CLIENT", "status_code=500"]);
    assert!(!service.output().contains("ERROR io.opentelemetry"), "{}", service.output());
    report
}

/// The service and the agent, built once for all runs.
static JARS: LazyLock<(Vec<u8>, Vec<u8>)> = LazyLock::new(|| {
    let project = Project::new(&JDK, "service");
    succeed(&mut project.maven("package"));
    let read = |name| fs::read(project.path(name)).unwrap();
    (read("target/service.jar"), read("target/opentelemetry-javaagent.jar"))
});

/// The status, and the body of a success: that of an error has the time.
fn get(port: u16, path: &str) -> String {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    let status = between(&response, " ", " ").unwrap();
    let body = if status == "200" { response.split_once("\r\n\r\n").unwrap().1 } else { "" };
    format!("{path}: {status} {body}\n")
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    description: String,
    trace: String,
}

/// Reads a line like `'NAME' : TRACE SPAN KIND [tracer: TRACER] AttributesMap{data={KEY=VALUE, ...}, ...}`.
fn next_span(service: &mut Dialogue) -> Span {
    service.expect("LoggingSpanExporter - '");
    let name = service.expect("' : ");
    let line = service.expect("\n");
    let words: Vec<_> = line.split(' ').collect();
    let (trace, kind, tracer) = (words[0], words[2], between(&line, "[tracer: ", "]").unwrap());
    let varies = |attribute: &&str| ["port=", "thread.", "url.full="].iter().any(|key| attribute.contains(key));
    let mut attributes: Vec<_> = between(&line, "{data={", "}, capacity").unwrap().split(", ").collect();
    attributes.retain(|attribute| !varies(attribute));
    attributes.sort_unstable();
    Span { description: format!("  {name} {kind} {tracer} {}\n", attributes.join(" ")), trace: trace.to_owned() }
}
