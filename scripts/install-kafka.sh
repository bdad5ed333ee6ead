#!/bin/sh
# Usage: install-kafka.sh PREFIX
# Puts the jars of tests/kafka/pom.xml in PREFIX/kafka, unless those are there already.
set -eu

pom=$(dirname "$0")/../tests/kafka/pom.xml
mkdir -p "$1"
folder=$(cd "$1" && pwd)/kafka
cmp -s "$pom" "$folder/.installed.xml" && exit 0

echo "Installing Kafka"
rm -rf "$folder"
mvn --quiet --batch-mode --file "$pom" -DoutputDirectory="$folder" \
  org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
cp "$pom" "$folder/.installed.xml"
