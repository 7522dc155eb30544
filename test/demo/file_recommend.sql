-- The top five for three of the users:
SELECT customer.id AS user_id, top.*
FROM (SELECT id FROM dpt_embeddings WHERE kind = 'user' ORDER BY md5(id) LIMIT 3) AS customer,
     LATERAL dpt_recommend(customer.id, 5) AS top;
