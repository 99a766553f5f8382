# SPDX-License-Identifier: MIT
"""These tests import large libraries, which takes an emulated guest minutes."""
import django.conf

django.conf.settings.configure()
