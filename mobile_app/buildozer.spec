# docs/app.md says how to gather the sources in out/phone, and what iOS needs besides.

[app]
title = Waymask
package.name = waymask
package.domain = org.waymask
version = 0.1.0
source.dir = ../out/phone
source.include_exts = py

# Not the msgpack-python recipe, which is too old: msgpack runs as pure Python.
requirements = python3,kivy,pyjnius,android,numpy,sqlite3,openssl,certifi,msgpack,tzdata,filetype

orientation = portrait
fullscreen = 0
android.presplash_color = #F4F6FA

# From API 35 on, Android draws an app under its status bar, for which this app leaves no room.
android.api = 34
android.minapi = 26
android.ndk_api = 26
android.archs = arm64-v8a
android.permissions = INTERNET,ACCESS_COARSE_LOCATION,ACCESS_FINE_LOCATION,FOREGROUND_SERVICE,FOREGROUND_SERVICE_LOCATION,POST_NOTIFICATIONS
services = Recorder:service.py:foreground:sticky:foregroundServiceType=location

# A backup would hold every position, and a restored one would decide the same slots a second time.
android.allow_backup = False

[buildozer]
build_dir = ../out/buildozer
bin_dir = ../out/apk
