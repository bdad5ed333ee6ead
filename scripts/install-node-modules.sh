#!/bin/sh
# Usage: install-node-modules.sh FOLDER...
# Runs `npm ci` in each folder whose lock file has changed since it last did.
set -eu

for folder; do
  installed=$folder/node_modules/.installed-lock.json
  cmp -s "$folder/package-lock.json" "$installed" && continue
  echo "Installing the npm packages of $folder"
  (cd "$folder" && npm ci --include=dev --ignore-scripts --no-audit --no-fund)
  cp "$folder/package-lock.json" "$installed"
done
