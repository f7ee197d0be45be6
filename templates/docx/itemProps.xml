{# Word and LibreOffice keep a custom XML part only if it has an id. #}
<ds:datastoreItem xmlns:ds="http://schemas.openxmlformats.org/officeDocument/2006/customXml" ds:itemID="{7C1E5B0A-52D4-4F6B-9A37-C0DE5A1D2B68}"/>
