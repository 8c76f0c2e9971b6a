# A JDK image whose JAVA_HOME runs on rjava. From the top of the repository:
#
#     docker build -f examples/container/Dockerfile -t rjava .
#     docker run --rm rjava
#
# To switch an application, start its Dockerfile with `FROM rjava`, or add the marked lines to it.

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked \
    && install -D -t /out target/release/rjava target/release/rjcmd target/release/rjmap target/release/rjps \
        target/release/rjstack target/release/rjstat target/release/rjtop

# Any image with JDK 8, 11, 17, 21 or 25 will do, if its glibc is no older than that of the image above.
FROM eclipse-temurin:25-jdk-noble

# These three lines are the switch.
COPY --from=build /out /usr/local/bin
RUN rjava --make-home /opt/rjava
ENV JAVA_HOME=/opt/rjava PATH=/opt/rjava/bin:$PATH

# The start-up cache belongs to the user who runs the application.
RUN useradd --create-home app
USER app
WORKDIR /home/app
RUN java --cache fill

COPY examples/ThreadStates.java .
CMD ["java", "-showversion", "ThreadStates.java", "0"]
