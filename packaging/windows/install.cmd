@echo off
rem Opens .mapchat files with this bundle, where it now lies, for the current user.
reg add HKCU\Software\Classes\.mapchat /ve /d MapChat.Project /f
reg add HKCU\Software\Classes\MapChat.Project\DefaultIcon /ve /d "%~dp0mapchat-window.exe" /f
reg add HKCU\Software\Classes\MapChat.Project\shell\open\command /ve /d "\"%~dp0mapchat-window.exe\" \"%%1\"" /f
