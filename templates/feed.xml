<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
<id>{{ urn("feed") }}</id>
<title>{{ issuer.name }} {{ "sample " if sample }}bulletins</title>
<author><name>{{ issuer.name }}</name></author>
<updated>{{ updated.isoformat() }}</updated>
<link rel="self" href="{{ base }}feed.xml"/>
<link rel="alternate" type="text/html" href="{{ base }}index.html"/>
{% for entry in entries %}
<entry>
<id>{{ urn(entry.name) }}</id>
<title>{{ entry.label }}{{ entry.title }}</title>
<updated>{{ entry.updated.isoformat() }}</updated>
<link rel="alternate" type="text/html" href="{{ base }}{{ entry.shown.path.name|urlencode }}"/>
<summary>{{ entry.news|join(" ") }}{{ " " if entry.news and entry.summary }}{{ entry.summary }}{% if entry.summary %} From the ocean of {{ entry.shown.revisions[0].month.name }}.{% endif %}</summary>
</entry>
{% endfor %}
</feed>
