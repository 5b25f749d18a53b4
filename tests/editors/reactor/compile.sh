#!/bin/sh
# Writes what `mvn compile` would, as a Java server does on save.
set -eu
cd "$(dirname "$0")"
javac -g -d money/target/classes money/src/main/java/money/*.java
javac -g -d app/target/classes -cp money/target/classes app/src/main/java/app/*.java
