<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-mapchat">
    <comment>MapChat project</comment>
    <sub-class-of type="application/json"/>
    <icon name="mapchat"/>
    <glob pattern="*.mapchat"/>
  </mime-type>
</mime-info>
