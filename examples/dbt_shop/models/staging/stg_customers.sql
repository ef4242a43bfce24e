select id as customer_id, name, city, plan, updated_at
from {{ ref('raw_customers') }}
