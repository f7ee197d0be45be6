<cp:coreProperties xmlns:cp="http://schemas.openxmlformats.org/package/2006/metadata/core-properties"
 xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:dcterms="http://purl.org/dc/terms/"
 xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
<dc:title>{{ shorten(record.title, 200) }}</dc:title>
<dc:creator>reporter {{ record.version }}</dc:creator>
<dc:language>en-GB</dc:language>
<dcterms:created xsi:type="dcterms:W3CDTF">{{ record.date }}T00:00:00Z</dcterms:created>
<dcterms:modified xsi:type="dcterms:W3CDTF">{{ record.date }}T00:00:00Z</dcterms:modified>
</cp:coreProperties>
