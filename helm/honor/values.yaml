# The release's name is the xApp's name on the RIC. See docs/deployment.md.

image:
  repository: "" # required: where you pushed the Dockerfile's `xapp` target
  tag: "" # default: the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: [] # as in a pod: [{name: my-registry}]

# false: decide and log, but send no control.
steer: false
# A policy's name, such as tuned or huc, or your own as package.module:Class.
policy: honor
# How many vehicles one cell may serve. Default: no limit, or that of the test bed's scenario.
capacity: null
# The E2 nodes to steer, as patterns of their names. All others are left alone.
nodes: ["*"]
# The road's cells in the order of the model's RSUs; `honor doctor` drafts the list.
# Default: the chosen nodes' cells, ascending.
cells: []
# Cells beyond the road that UEs may be handed to. Another release steers them, or none does.
neighbourCells: []
# The id of the A1 policy type. Two releases on one RIC need two ids.
a1PolicyType: 20100
# Any other setting of docs/settings.md, such as {max_handovers_per_s: 5}.
settings: {}

# Your own model in place of the shipped one. Give at most one of configMap and path.
model:
  configMap: "" # an existing ConfigMap that holds the file under `key`; at most 1 MiB
  key: model.onnx
  path: "" # a file in the image, or on the trace volume under /var/lib/honor

# Records the nodes' reports, for retraining. The claim outlives `helm uninstall`.
traces:
  enabled: false
  existingClaim: ""
  storageClass: "" # default: the cluster's default class
  size: 5Gi # keep it above the setting record_limit_gb

platform:
  namespace: ricxapp # where the app manager expects xApps
  appmgrUrl: http://service-ricplt-appmgr-http.ricplt:8080 # "": do not register
  e2mgrUrl: http://service-ricplt-e2mgr-http.ricplt:3800
  submgrUrl: http://service-ricplt-submgr-http.ricplt:8088
  a1Url: http://service-ricplt-a1mediator-http.ricplt:10000 # "": none on this RIC
  dbaasConfigMap: dbaas-appconfig # says where Redis is; "": keep state in memory

# Admits only the platform's namespace, which also holds its Prometheus.
networkPolicy:
  enabled: true
  platformNamespace: ricplt
  # More peers for the HTTP port alone, as in a NetworkPolicy's `from`: a Prometheus elsewhere, say.
  httpFrom: []

# No CPU limit: throttling would make the xApp miss slots.
resources:
  requests: {cpu: 500m, memory: 384Mi}
  limits: {memory: 1Gi}
env: [] # more variables, as in a container
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# The simulated highway, as E2 nodes of the real RIC. It needs an x86-64 node with SCTP.
testbed:
  enabled: false
  image:
    repository: "" # where you pushed the Dockerfile's `testbed` target
    tag: ""
    pullPolicy: IfNotPresent
  e2term: service-ricplt-e2term-sctp-alpha.ricplt:36422
  scenario: highway # or freeway, with values-freeway.yaml
  density: 0.2 # 0.1, 0.2, 0.3 or 0.4: the image has no SUMO to make other traces
  resources: # of each of its two containers
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
