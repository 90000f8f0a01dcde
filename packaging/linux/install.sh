#!/bin/sh
# Adds this bundle, where it now lies, to the user's menu, and opens .mapchat files with it.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
mkdir -p "$data/applications" "$data/mime/packages" "$data/icons/hicolor/scalable/apps"
cp "$here/mapchat.svg" "$data/icons/hicolor/scalable/apps/"
cp "$here/mapchat-mime.xml" "$data/mime/packages/"
{
  grep -v '^Exec=' "$here/mapchat.desktop"
  printf 'Exec="%s/mapchat-window" %%F\n' "$here"
} >"$data/applications/mapchat.desktop"
if command -v update-mime-database >/dev/null; then update-mime-database "$data/mime"; fi
if command -v update-desktop-database >/dev/null; then update-desktop-database "$data/applications"; fi
echo "MapChat is in the applications menu."
