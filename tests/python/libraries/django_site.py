# SPDX-License-Identifier: MIT
"""The site of test_django.py."""
import os

from django.conf import settings
from django.core.cache import cache
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path

settings.configure(
    ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="test",
    CACHES={"default": {"BACKEND": "shmgc.django.ShmgcCache", "LOCATION": os.environ["HEAP"]}})


def view(request):
    cache.set("garbage", os.urandom(50000))
    maker = cache.get_or_set("page", {"maker": os.getpid()}, None)["maker"]
    return HttpResponse(f"{cache.incr('requests')} {maker} {os.getpid()}")


urlpatterns = [path("", view)]
application = get_wsgi_application()
